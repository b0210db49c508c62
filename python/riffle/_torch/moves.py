"""A call as a linear map of tensors, from which all its derivatives follow."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._arrays import Array, New, Shape, allocate, new_tensor
from .._core import Combine, Op, Peer, Unsupported
from .._errors import refusal
from .._modes import needs_derivatives
from .._operation import Operation, for_fields
from .._private_torch import base_of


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
        return (
            Form(shape, x.dtype, x.device) if isinstance(x, Tensor) else Form(shape, None, None, x)
        )

    def new(self) -> Array:
        if self.like is None:
            return new_tensor(self.shape, self.dtype, self.device)
        return allocate(self.like, self.shape)


def _is_float8(dtype: torch.dtype) -> bool:
    return dtype.is_floating_point and dtype.itemsize == 1


def differentiable_places(arrays: Sequence[Array]) -> list[int]:
    """All floating tensors take part in a derivative, so that every rank makes the same call.

    FP8 is mostly a way to store what has no gradient, and takes part only where it needs one.
    """
    return [
        i
        for i, x in enumerate(arrays)
        if isinstance(x, Tensor)
        and (x.is_floating_point() or x.is_complex())
        and (not _is_float8(x.dtype) or needs_derivatives(x))
    ]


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


@dataclass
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


@dataclass(frozen=True)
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
        wide = [g.float() if _is_float8(g.dtype) else g for g in gradients]
        out = [(f._replace(dtype=torch.float32) if _is_float8(f.dtype) else f).new() for f in forms]
        self.op.adjoint(self.group, wide, out, *self.parameters)
        return [x.to(form.dtype) for x, form in zip(out, forms, strict=True)]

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
        return self._derivative(inputs, len(self.result_places), is_tangent=False)

    def tangent(self, results: list[Form]) -> Move:
        """That of a message that does not block must not block either, so it joins its task."""
        move = self._derivative(results, len(self.input_places), is_tangent=True)
        if not (self.is_async and self.op.is_message):
            return move
        return replace(move, is_async=True, made=Made(self.made.numbers, self.made.tasks))

    def _derivative(self, results: list[Form], inputs: int, is_tangent: bool) -> Move:
        for how in self.parameters:
            if isinstance(how, (Op, Combine)) and how not in (Op.sum, Op.avg, Combine.add):
                reason = f"a call with {how} has no gradient; detach its inputs"
                raise refusal(self.op.name, reason, Unsupported)
        group, parameters = self.group, for_fields(self.parameters, self.input_places)
        if group is not None:
            sides = list(
                zip(self.made.numbers, (self.input_places, self.result_places), strict=True)
            )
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
