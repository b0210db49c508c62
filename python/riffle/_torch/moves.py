"""A call as a linear map of tensors, from which all its derivatives follow."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._arrays import Array, New, Shape, allocate, new_tensor
from .._core import Combine, Op, Peer, Unsupported
from .._errors import refusal
from .._modes import needs_derivatives
from .._operation import Operation, Transpose, for_fields
from .._private_torch import base_of, is_transformed

#: It takes half as long as a named tuple's own constructor.
_new_tuple: Callable[..., Form] = tuple.__new__


class Form(NamedTuple):
    """All that it takes to make an array. It keeps no tensor alive."""

    shape: Shape
    dtype: Any
    device: Any
    #: For an array of another library in a list of tensors.
    like: Array = None

    @staticmethod
    def of(x: Array, shape: Shape | None = None) -> Form:
        shape = tuple(x.shape) if shape is None else shape
        if isinstance(x, Tensor):
            return _new_tuple(Form, (shape, x.dtype, x.device, None))
        return Form(shape, None, None, x)

    def new(self) -> Array:
        if self.like is None:
            return new_tensor(self.shape, self.dtype, self.device)
        return allocate(self.like, self.shape)


def _is_float8(dtype: torch.dtype) -> bool:
    return dtype.itemsize == 1 and dtype.is_floating_point


def _floating_places(arrays: Sequence[Array]) -> list[int]:
    """FP8 is mostly a way to store what has no gradient, and counts only where it needs one."""
    return [
        i
        for i, x in enumerate(arrays)
        if isinstance(x, Tensor)
        and (x.is_floating_point() or x.is_complex())
        and (not _is_float8(x.dtype) or needs_derivatives(x))
    ]


def differentiable_places(
    op: Operation, inputs: Sequence[Array], models: Sequence[Array]
) -> tuple[list[int], list[int]]:
    """The inputs that take part in a derivative, and the results, which are like `models`.

    A receiver cannot know which of its sender's tensors need gradients, and a transform hides that.
    There, all floating tensors take part.
    """
    if op.is_message or len(inputs) != len(models) or is_transformed():
        return _floating_places(inputs), _floating_places(models)
    places = [i for i, x in enumerate(inputs) if needs_derivatives(x)]
    return places, places


def check_leaves(op: Operation, fields: Sequence[Array]) -> list[bool]:
    """Which fields are leaves that need gradients, or views of them. Few calls may change those."""
    bases = [base_of(x) if isinstance(x, Tensor) else x for x in fields]
    leaves = [
        isinstance(x, Tensor) and torch.is_grad_enabled() and x.requires_grad and base.is_leaf
        for x, base in zip(fields, bases, strict=True)
    ]
    if any(leaves) and op.name != "broadcast" and not op.is_shift:
        raise refusal(
            op.name,
            f"field {leaves.index(True)} is a leaf that needs gradients, or a view of one, so "
            "autograd cannot follow a change to it. Pass a clone, or use torch.no_grad()",
        )
    return leaves


@dataclass(slots=True)
class Made:
    """What is known only once a call has been made."""

    #: The numbers of the message that it sent and of the one that it received, or twice its own.
    numbers: tuple[int, int] = (0, 0)
    #: Its task, and that of its tangent.
    tasks: list[Any] = field(default_factory=list)

    def take_tasks(self) -> Made:
        """For the caller's task, since dropping that must wait although the graph lives on."""
        taken = Made(self.numbers, list(self.tasks))
        self.tasks.clear()
        return taken

    def test(self) -> bool:
        return all(task.test() for task in self.tasks)

    def wait(self) -> None:
        for task in self.tasks:
            task.wait()


@dataclass(slots=True)
class Move:
    """One call of an operation, or of its adjoint."""

    op: Operation
    group: Any
    parameters: tuple[Any, ...]
    #: None where the results are the inputs.
    results: list[Form] | None
    #: The places of the inputs, and of the results, that have derivatives.
    input_places: list[int]
    result_places: list[int]
    is_async: bool = False
    is_adjoint: bool = False
    is_derivative: bool = False
    made: Made = field(default_factory=Made)
    #: Its place among the calls that autograd follows.
    serial: int = 0
    #: Its adjoint, if that is under way, and the gradients that it is writing.
    started: tuple[Made, list[Tensor]] | None = None

    def make(self, inputs: Sequence[Array]) -> list[Array]:
        """Returns the results, which a task may still be writing. Autograd must be off."""
        op, group, parameters = self.op, self.group, self.parameters
        last_call = 0 if group is None else group._last_call()
        task = None
        if self.results is None:
            results = [x.detach() if isinstance(x, Tensor) else x for x in inputs]
            task = op.call(group, None, list(inputs), self.is_async, *parameters)
        elif self.is_adjoint or (self.is_derivative and op.is_shift):
            results = self._adjoint_of(inputs, self.results)
        else:
            results = [form.new() for form in self.results]
            task = op.into(group, list(inputs), results, *parameters, is_async=self.is_async)
        self.note_made(task, last_call)
        return [x.array if isinstance(x, New) else x for x in results]

    def _adjoint_of(self, gradients: Sequence[Tensor], forms: list[Form]) -> list[Tensor]:
        """Adjoints add, which FP8 cannot."""
        if any(map(_is_float8, [g.dtype for g in gradients] + [f.dtype for f in forms])):
            wide = [f._replace(dtype=torch.float32) if _is_float8(f.dtype) else f for f in forms]
            out = self._adjoint_of(
                [g.float() if _is_float8(g.dtype) else g for g in gradients], wide
            )
            self.made.wait()
            return [x.to(form.dtype) for x, form in zip(out, forms, strict=True)]
        out = [form.new() for form in forms]
        if self.is_async:
            self.made.tasks.append(
                self.op.adjoint(self.group, gradients, out, *self.parameters, is_async=True)
            )
        else:
            self.op.adjoint(self.group, gradients, out, *self.parameters)
        return out

    def note_made(self, task: Any, last_call: int) -> None:
        """An adjoint that is local has no number, and keeps that of the call it comes from."""
        if task is not None:
            self.made.tasks.append(task)
        if self.op.is_message:
            peers = self.parameters[::-1] if self.is_adjoint else self.parameters
            self.made.numbers = self.group._last_messages(*peers)
        elif self.group is not None and self.group._last_call() != last_call:
            self.made.numbers = (self.group._last_call(),) * 2

    def adjoint(self, inputs: list[Form]) -> Move:
        """From the gradients of the results that have them, to those of the inputs."""
        move = self._derivative(inputs, len(self.result_places), is_tangent=False)
        move.is_async = self.has_async_adjoint()
        return move

    def has_async_adjoint(self) -> bool:
        """It is the same on all ranks."""
        return self.is_async and not self.is_derivative and isinstance(self.op.adjoint, Transpose)

    def tangent(self, results: list[Form]) -> Move:
        """That of a message that does not block must not block either, so it joins its task."""
        move = self._derivative(results, len(self.input_places), is_tangent=True)
        if not (self.is_async and self.op.is_message):
            return move
        return replace(move, is_async=True, made=Made(self.made.numbers, self.made.tasks))

    def _derivative(self, results: list[Form], inputs: int, is_tangent: bool) -> Move:
        for how in self.parameters:
            if type(how) in (Op, Combine) and how not in (Op.sum, Op.avg, Combine.add):
                reason = f"a call with {how} has no gradient; detach its inputs"
                raise refusal(self.op.name, reason, Unsupported)
        group, parameters = self.group, for_fields(self.parameters, self.input_places)
        if group is not None:
            sent, received = self.made.numbers
            sides = (sent, self.input_places), (received, self.result_places)
            if self.op.has_own_lists:
                sides = (sent, []), (received, [])
            outgoing, incoming = sides if is_tangent else sides[::-1]
            group = group._for_derivative(outgoing, incoming, self.op.is_message, is_tangent)
        if self.op.is_message and not self.result_places and not self.is_derivative:
            parameters = (
                parameters[0],
                Peer.no_rank,
            )  # The sender of integers expects no gradient.
        return Move(
            self.op.linear_part or self.op,
            group,
            parameters,
            results,
            list(range(inputs)),
            list(range(len(results))),
            is_adjoint=self.is_adjoint == is_tangent,
            is_derivative=True,
            made=Made(self.made.numbers),
        )

    def repeated(self, count: int) -> Move:
        """The same call on a list in which each array is there `count` times in a row."""

        def spread(places: list[int]) -> list[int]:
            return [place * count + i for place in places for i in range(count)]

        assert self.results is not None
        return replace(
            self,
            parameters=for_fields(
                self.parameters, [i // count for i in range(count * len(self.results))]
            ),
            results=[form for form in self.results for _ in range(count)],
            input_places=spread(self.input_places),
            result_places=spread(self.result_places),
        )
