"""The operations on a `BoxRoute`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from . import _core
from ._arrays import Array, Arrays, as_list
from ._choices import chosen
from ._core import BoxCopy, BoxRoute, Combine, Group
from ._errors import refusal
from ._groups import collective, on_group
from ._modes import is_followed
from ._operation import Operation
from ._tasks import Task
from ._tracing import is_compiling, outside_the_graph


def _by_request(group: Group, copies: Sequence[BoxCopy]) -> BoxRoute:
    """Collective. Each rank lists the boxes that it wants."""
    if is_compiling():
        return outside_the_graph(_by_request, group, copies)  # type: ignore[no-any-return]
    copies = list(copies)
    for number, copy in enumerate(copies):
        if not isinstance(copy, BoxCopy):
            reason = f"copy {number} is of type {type(copy).__name__}, and not a BoxCopy"
            raise refusal("BoxRoute.by_request", reason)
    route: Any = BoxRoute._by_request(group, copies)
    route._copies, route._visible = copies, None
    return route  # type: ignore[no-any-return]


_building = on_group(_by_request, "BoxRoute.by_request", True, None)
BoxRoute.by_request = staticmethod(_building)  # type: ignore[method-assign]


@dataclass(frozen=True)
class _LinearCall:
    """A call as a map from its inputs and its old outputs, in one list, to its new outputs.

    Under `vmap`, each array of a list is there once for each entry of the batch.
    """

    route: Any
    is_back: bool
    combine: Combine
    inputs: int
    outputs: int

    def _batches(self, both: list[Array], new: list[Array]) -> list[list[list[Array]]]:
        size = len(both) // (self.inputs + self.outputs)
        sources, old = both[: self.inputs * size], both[self.inputs * size :]
        return [[arrays[i::size] for arrays in (sources, old, new)] for i in range(size)]

    def forward(self, group: Group, both: list[Array], out: list[Array], is_async: bool) -> None:
        call = _core.copy_boxes_back if self.is_back else _core.copy_boxes
        for sources, old, new in self._batches(both, out):
            for result, x in zip(new, old, strict=True):
                result.copy_(x)
            if task := call(group, sources, new, is_async, self.route, self.combine):
                task.wait()

    def adjoint(self, group: Group, gradients: list[Array], out: list[Array]) -> None:
        call = _core.copy_boxes if self.is_back else _core.copy_boxes_back
        replaces = self.combine is Combine.replace
        for sources, old, given in self._batches(out, gradients):
            for x in sources:
                x.zero_()
            for x, gradient in zip(old, given, strict=True):
                x.copy_(gradient)
            if replaces:  # What was replaced keeps no gradient, and nor does a copy that was.
                _core.copy_boxes(group, sources, old, False, self.route, Combine.replace)
            route = self.route._visible if replaces else self.route
            call(group, given, sources, False, route, Combine.add)


def _operation(name: str) -> Operation:
    return Operation(
        name,
        lambda group, both, out, is_async, call, _: call.forward(group, both, out, is_async),
        lambda _, shape, *__: shape,
        lambda group, gradients, out, call, _: call.adjoint(group, gradients, out),
        has_own_lists=True,
    )


_COPY, _COPY_BACK = _operation("copy_boxes"), _operation("copy_boxes_back")


def _copy(
    op: Operation, group: Group, route: Any, x: Arrays, out: Arrays, how: Any, async_op: bool
) -> Any:
    if is_compiling():
        return outside_the_graph(_copy, op, group, route, x, out, how, async_op)
    combine, is_back = chosen(op.name, Combine, how), op is _COPY_BACK
    inputs, outputs = as_list(x), as_list(out)
    if not is_followed(inputs + outputs):
        call = _core.copy_boxes_back if is_back else _core.copy_boxes
        pending = call(group, x, out, async_op, route, combine)
        return Task(pending, out, reads=x, writes=out) if async_op else out

    from ._torch.autograd import run_onto

    replaces = combine is Combine.replace and not is_back
    if replaces and route._visible is None:
        route._visible = BoxRoute._by_request(group, _core.visible_parts(route._copies))
    linear = _LinearCall(route, is_back, combine, len(inputs), len(outputs))
    # The second parameter is the one by which autograd knows what has a gradient.
    run_onto(op, group, inputs, outputs, async_op, (linear, Combine.add if replaces else combine))
    return Task(None, out) if async_op else out


@collective
def copy_boxes(
    group: Group,
    route: BoxRoute,
    x: Arrays,
    out: Arrays,
    combine: Combine | str = Combine.replace,
    *,
    async_op: bool = False,
) -> Any:
    """Makes the route's copies from `x` into `out`, in place, and returns `out`.

    They may be the same arrays. Targets that overlap are written in the order of the list.
    """
    return _copy(_COPY, group, route, x, out, combine, async_op)


@collective
def copy_boxes_back(
    group: Group,
    route: BoxRoute,
    x: Arrays,
    out: Arrays,
    combine: Combine | str = Combine.add,
    *,
    async_op: bool = False,
) -> Any:
    """The adjoint: combines the targets, which `x` has, into their sources in `out`."""
    return _copy(_COPY_BACK, group, route, x, out, combine, async_op)
