"""The record that says all about an operation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from ._arrays import Array, Shape, fill
from ._core import call_on_ordinary
from ._errors import refusal

by_name: dict[str, Operation] = {}
#: Takes a group, an ordinary tensor, and a new one for its result.
OnOne = Callable[[Any, Array, Array], object]


def _always(*_: Any) -> bool:
    return True


def _unweighted(_: Any, gradients: list[Array], *__: Any) -> list[Array]:
    return gradients


def _has_lists(parameters: tuple[Any, ...]) -> bool:
    """Only grids come as tuples, and a call has them first or last."""
    return len(parameters) > 0 and (
        isinstance(parameters[0], tuple) or isinstance(parameters[-1], tuple)
    )


def for_fields(parameters: tuple[Any, ...], places: list[int]) -> tuple[Any, ...]:
    """The parameters for some of a call's arrays. One that is a tuple has an entry for each."""
    if not _has_lists(parameters):
        return parameters
    return tuple(tuple(p[i] for i in places) if isinstance(p, tuple) else p for p in parameters)


def for_field(call: str, parameters: tuple[Any, ...], place: int, count: int) -> list[Any]:
    for p in parameters:
        if isinstance(p, tuple) and len(p) != count:
            raise refusal(call, f"there are {len(p)} grids for {count} fields")
    return [p[place] if isinstance(p, tuple) else p for p in parameters]


@dataclass(frozen=True)
class Transpose:
    """An adjoint that is one call of another operation, and so need not block."""

    name: str
    #: From the parameters of the call, those of that one.
    parameters: Callable[..., tuple[Any, ...]] = lambda *same: same
    #: From (group, the gradients, ...), what that one takes in their place.
    weighted: Callable[..., list[Array]] = _unweighted

    def __call__(
        self,
        group: Any,
        gradients: list[Array],
        out: list[Array],
        *given: Any,
        is_async: bool = False,
    ) -> Any:
        inputs = self.weighted(group, gradients, *given)
        return by_name[self.name].into(
            group, inputs, out, *self.parameters(*given), is_async=is_async
        )


@dataclass(frozen=True, eq=False)
class Operation:
    """Its functions all end with the parameters of the call."""

    #: Its first word is the name that users call.
    name: str
    #: A function of `_core`, which takes (group, inputs, outputs, is_async, ...).
    call: Callable[..., Any]
    #: From (group, an input's shape, ...), that of its result. None if it works in place.
    shape: Callable[..., Shape] | None
    #: Takes (group, the gradients of the results, out, ...), and writes those of the inputs into
    #: `out`. The call is linear, so it is its own tangent, and the adjoint of this.
    adjoint: Callable[..., object]
    #: From (group, ...), what a new result holds where the call writes nothing, if it has gaps.
    gaps: Callable[..., float | None] | None = None
    #: From (group, ...), whether this rank gets results.
    has_results: Callable[..., bool] = _always
    #: Whether its parameters are the two peers of a point-to-point call.
    is_message: bool = False
    #: Whether it only adds constants to its arrays, so that derivatives pass it unchanged.
    is_shift: bool = False
    #: Whether each rank has lists of its own length, whose places mean nothing to the others.
    has_own_lists: bool = False
    #: If it adds constants besides moving data, the same without them. Derivatives use that.
    linear_part: Operation | None = None

    def __post_init__(self) -> None:
        by_name[self.name] = self

    def is_single(self, group: Any, parameters: tuple[Any, ...]) -> bool:
        """Whether it is a collective that gives every rank a new array for each of its own."""
        is_collective = group is not None and not self.is_message
        return is_collective and self.has_results is _always and not _has_lists(parameters)

    def result_shapes(
        self, group: Any, models: list[Array], parameters: tuple[Any, ...]
    ) -> list[Shape]:
        """A rank that gets no results has empty ones, through which its backward pass can go."""
        if self.shape is None:
            return [tuple(x.shape) for x in models]
        if not self.has_results(group, *parameters):
            return [(0,) for _ in models]
        if not _has_lists(parameters):
            return [self.shape(group, tuple(x.shape), *parameters) for x in models]
        return [
            self.shape(group, tuple(x.shape), *for_field(self.name, parameters, i, len(models)))
            for i, x in enumerate(models)
        ]

    def for_one(self, group: Any, parameters: tuple[Any, ...]) -> OnOne:
        """As `into`, with what it can work out beforehand."""
        has_gaps = self.gaps is not None and self.gaps(group, *parameters) is not None
        if has_gaps or self.shape is None or self.has_results is not _always:
            return lambda group, x, out: self.into(group, [x], [out], *parameters)
        return partial(call_on_ordinary, self.call, (False, *parameters))

    def adjoint_for_one(self, group: Any, parameters: tuple[Any, ...]) -> OnOne:
        adjoint = self.adjoint
        if isinstance(adjoint, Transpose) and adjoint.weighted is _unweighted:
            return by_name[adjoint.name].for_one(group, adjoint.parameters(*parameters))
        return lambda group, gradient, out: adjoint(group, [gradient], [out], *parameters)

    def into(
        self,
        group: Any,
        inputs: list[Array],
        out: list[Array],
        *parameters: Any,
        is_async: bool = False,
    ) -> Any:
        """Makes the call so that it sets all of `out`, and returns its task, if it has one."""
        if self.shape is None:
            for result, x in zip(out, inputs, strict=True):
                result[...] = x
            return self.call(group, None, out, is_async, *parameters)
        has_results = self.has_results is _always or self.has_results(group, *parameters)
        value = (self.gaps and self.gaps(group, *parameters)) if has_results else 0
        if value is not None:
            for result in out:
                fill(result, value)
        return self.call(group, inputs, out if has_results else None, is_async, *parameters)
