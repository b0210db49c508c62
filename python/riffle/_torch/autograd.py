"""The one autograd function. A call on a list is one node, and its derivatives are nodes too.

Ranks must make the same derivative calls, although one's gradients may be constants, or lack a
batch axis, where another's do not. So each node has one more input and result, an empty "link",
which ties the node of a derivative to the node that it comes from on every rank.
"""

from __future__ import annotations

import inspect
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .._arrays import Array
from .._modes import needs_derivatives, outside_the_graph
from .._operation import Operation
from .._private_torch import empty_batches, is_transformed, may_be_compiling
from .moves import Form, Made, Move, check_leaves, differentiable_places


def _placed(values: list[Tensor], places: list[int], count: int) -> list[Tensor | None]:
    by_place = dict(zip(places, values, strict=True))
    return [by_place.get(i) for i in range(count)]


def _dense(gradient: Tensor) -> Tensor:
    """That of an embedding may be sparse."""
    return gradient if gradient.layout is torch.strided else gradient.to_dense()


def _in_every_batch(link: Tensor | None) -> Tensor | None:
    """Under `vmap`, PyTorch drops the batch axis from some gradients, as from empty ones."""
    for batch in empty_batches():
        link = batch if link is None else link + batch
    return link


class _Moved(torch.autograd.Function):
    """Takes (move, link, *inputs), and returns (link, *results)."""

    @staticmethod
    def forward(*arguments: Any) -> tuple[Array, ...]:
        move, _, *inputs = arguments
        return torch.empty(0, device="cpu"), *move.make(inputs)

    @staticmethod
    def setup_context(ctx: Any, arguments: tuple[Any, ...], output: tuple[Array, ...]) -> None:
        (move, given_link, *inputs), (link, *results) = arguments, output
        ctx.move, ctx.has_link, ctx.counts = (
            move,
            given_link is not None,
            (len(inputs), len(results)),
        )
        ctx.inputs = [Form.of(inputs[i]) for i in move.input_places]
        ctx.results = [Form.of(results[i]) for i in move.result_places]
        places = set(move.result_places)
        ctx.mark_non_differentiable(
            *(x for i, x in enumerate(results) if i not in places and isinstance(x, Tensor))
        )
        ctx.save_for_backward(link)

    @staticmethod
    def backward(ctx: Any, link: Tensor, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        move: Move = ctx.move
        if torch.is_grad_enabled():
            link = link + ctx.saved_tensors[0]
        link, results = _apply(
            move.adjoint(ctx.inputs),
            _in_every_batch(link),
            [_dense(gradients[i]) for i in move.result_places],
        )
        return (
            None,
            link if ctx.has_link else None,
            *_placed(results, move.input_places, ctx.counts[0]),
        )

    @staticmethod
    def jvp(ctx: Any, _: None, link: Tensor | None, *tangents: Tensor) -> tuple[Tensor | None, ...]:
        move: Move = ctx.move
        link, results = _apply(
            move.tangent(ctx.results),
            _in_every_batch(link),
            [tangents[i] for i in move.input_places],
        )
        return link, *_placed(results, move.result_places, ctx.counts[1])

    @staticmethod
    def vmap(
        info: Any, dims: tuple[int | None, ...], move: Move, link: Tensor | None, *inputs: Tensor
    ) -> tuple[tuple[Tensor, ...], tuple[int, ...]]:
        """A batch becomes a longer list, and so stays one call."""
        size = info.batch_size
        parts = [
            part
            for x, dim in zip(inputs, dims[2:], strict=True)
            for part in ([x] * size if dim is None else x.unbind(dim))
        ]
        link = link if link is None or dims[1] is None else link.sum(dims[1])
        link, results = _apply(move.repeated(size), link, parts)
        move.made.wait()
        stacked = [torch.stack(results[i : i + size]) for i in range(0, len(results), size)]
        return (link.expand(size, 0), *stacked), (0,) * (1 + len(stacked))


# PyTorch would work it out anew in every call.
_Moved.forward.__signature__ = inspect.signature(_Moved.forward)  # type: ignore[attr-defined]


def _apply(move: Move, link: Tensor | None, inputs: list[Array]) -> tuple[Tensor, list[Array]]:
    # After a break in a graph, `torch.compile` would go on to trace the functions that this calls.
    apply: Any = partial(outside_the_graph, _Moved.apply) if may_be_compiling() else _Moved.apply
    new_link, *results = apply(move, link, *inputs)
    return new_link, results


def run(
    op: Operation,
    group: Any,
    inputs: list[Array],
    models: list[Array],
    is_async: bool,
    parameters: tuple[Any, ...],
) -> tuple[Made, list[Array]]:
    forms = list(map(Form.of, models, op.result_shapes(group, models, parameters)))
    places = differentiable_places(inputs), differentiable_places(models)
    move = Move(op, group, parameters, forms, *places, is_async)
    results = _apply(move, None, inputs)[1]
    return move.made.take_tasks(), results


def run_in_place(
    op: Operation, group: Any, fields: list[Array], is_async: bool, parameters: tuple[Any, ...]
) -> tuple[Made, list[Array]]:
    """The call changes the fields themselves, unless a transform has wrapped them."""
    leaves = check_leaves(op, fields)
    if is_transformed():
        forms, places = list(map(Form.of, fields)), differentiable_places(fields)
    else:
        # A field that needs no gradient, such as a frozen weight, must not come to need one.
        forms, places = None, [i for i, x in enumerate(fields) if needs_derivatives(x)]
    move = Move(op, group, parameters, forms, places, places, is_async)
    results = _apply(move, None, fields)[1]
    if forms is not None or any(leaves):
        move.made.wait()

    def written(field: Array, result: Array, is_leaf: bool) -> Array:
        if is_leaf:
            field.detach().copy_(result.detach())
            return result.clone()
        # Where the two share their memory, this copies nothing, and only links them in the graph.
        return field.copy_(result) if forms is not None or needs_derivatives(field) else field

    return move.made.take_tasks(), list(map(written, fields, results, leaves))
