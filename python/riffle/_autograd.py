"""The one autograd function, which looks its backward pass up in the table of adjoints.

A call on a list is one node. All its floating tensors take part in the backward pass, with zeros
for those whose results went unused, so that every rank makes the same calls.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from ._adjoints import ADJOINTS, Gradients
from ._arrays import Array, allocate, is_tensor, readable
from ._calls import Operation


class _Moved(torch.autograd.Function):
    """Ties results, which the call may still be writing, to its inputs."""

    @staticmethod
    def forward(
        ctx: Any, adjoint: Callable[[Gradients], Gradients], results: list[Tensor], *_: Tensor
    ) -> tuple[Tensor, ...]:
        ctx.adjoint = adjoint
        return tuple(results)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *ctx.adjoint([g.resolve_conj().resolve_neg() for g in gradients])


def _is_differentiable(x: Array) -> bool:
    return is_tensor(x) and (x.is_floating_point() or x.is_complex())


def record(
    op: Operation,
    variant: str | None,
    group: Any,
    inputs: list[Array],
    outputs: list[Array] | None,
    async_op: bool,
    parameters: tuple[Any, ...],
) -> tuple[Any, list[Array]]:
    """Makes the call, and returns its task and its results. A rank with none gets empty ones."""
    with torch.no_grad():
        pending = op.call(group, inputs, outputs, async_op, *parameters)
    results = outputs or [allocate(readable(x), (0,), False) for x in inputs]
    places = [i for i, x in enumerate(inputs) if _is_differentiable(x)]
    # They have the inputs' shapes, and do not keep their memory alive.
    models = [inputs[i].new_zeros(()).expand(inputs[i].shape) for i in places]
    if group is not None and op.name not in ("send", "recv", "send_recv"):
        group = group._for_gradient_of(group._last_call())
    adjoint = ADJOINTS[op.name if variant is None else f"{op.name}, {variant}"]
    tied = _Moved.apply(  # type: ignore[no-untyped-call]
        lambda gradients: adjoint(group, gradients, models, *parameters),
        [results[i] for i in places],
        *(inputs[i] for i in places),
    )
    results = list(results)
    for i, result in zip(places, tied, strict=True):
        results[i] = result
    return pending, results


def record_in_place(
    op: Operation, group: Any, fields: list[Array], async_op: bool, parameters: tuple[Any, ...]
) -> tuple[Any, Callable[[], list[Array]]]:
    """Makes the call on copies. Returns its task, and what then puts the results in their place."""
    copies = [x.detach().clone() if _is_differentiable(x) else x for x in fields]
    pending, results = record(op, None, group, fields, copies, async_op, parameters)

    def write_back(field: Array, result: Array) -> Array:
        if result is field:
            return field
        if not (field.is_leaf and field.requires_grad):
            return field.copy_(result)
        # Autograd cannot follow a change to a leaf. It gets the values, and the copy is returned.
        field.detach().copy_(result.detach())
        return result

    return pending, lambda: [write_back(*pair) for pair in zip(fields, results, strict=True)]
