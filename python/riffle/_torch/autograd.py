"""The one autograd function. A call on a list is one node, and its derivatives are nodes too.

Ranks must make the same derivative calls, although one's gradients may be constants, or lack a
batch axis, where another's do not. So each node has one more input and result, an empty "link",
which ties the node of a derivative to the node that it comes from on every rank.

The wait for a task is a node too. The backward pass meets it first, and starts the adjoint there.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .._arrays import Array, Arrays, as_list, shaped_as
from .._errors import refusal
from .._modes import needs_derivatives
from .._operation import Operation
from .._private_torch import empty_batches, is_in_forward_mode, is_transformed, may_be_compiling
from .._tracing import outside_the_graph
from .checkpoints import made_in_sight
from .moves import Form, Made, Move, check_leaves, differentiable_places


def _placed(values: list[Tensor], places: list[int], count: int) -> list[Tensor | None]:
    if len(places) == count:
        return [*values]
    by_place = dict(zip(places, values, strict=True))
    return [by_place.get(i) for i in range(count)]


def _given(
    gradients: Sequence[Tensor | None], forms: list[Form], places: list[int]
) -> list[Tensor]:
    """That of a result which is not used is None, and that of an embedding may be sparse."""
    return [
        forms[i].new().zero_()
        if (g := gradients[i]) is None
        else g
        if g.layout is torch.strided
        else g.to_dense()
        for i in places
    ]


def _in_every_batch(link: Tensor | None) -> Tensor | None:
    """Under `vmap`, PyTorch drops the batch axis from some gradients, as from empty ones."""
    for batch in empty_batches():
        link = batch if link is None else link + batch
    return link


@dataclass
class _Order:
    """Ranks may wait for tasks in any order, but must start adjoints in that of their calls."""

    calls: int = 0
    #: The number of the call whose adjoint was started last.
    last_adjoint: int = 0


order = _Order()


def _is_plain() -> bool:
    """Whether nothing but reverse mode may be following."""
    return not is_transformed() and not is_in_forward_mode()


class Moved(torch.autograd.Function):
    """Takes (move, link, *inputs), and returns (link, *results)."""

    @staticmethod
    def forward(*arguments: Any) -> tuple[Array, ...]:
        move, _, *inputs = arguments
        results = made_in_sight(move, inputs)
        if move.is_adjoint:
            move.made.wait()
        return torch.empty(0, device="cpu"), *results

    @staticmethod
    def setup_context(ctx: Any, arguments: tuple[Any, ...], output: tuple[Array, ...]) -> None:
        (move, given_link, *inputs), (link, *results) = arguments, output
        move.serial = order.calls = order.calls + 1
        ctx.move, ctx.has_link, ctx.count = move, given_link is not None, len(inputs)
        ctx.inputs = [Form.of(inputs[i]) for i in move.input_places]
        ctx.results = move.results or list(map(Form.of, results))
        if len(move.result_places) < len(results):
            others = set(range(len(results))).difference(move.result_places)
            ctx.mark_non_differentiable(
                *(results[i] for i in others if isinstance(results[i], Tensor))
            )
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(link)

    @staticmethod
    def backward(
        ctx: Any, link: Tensor | None, *gradients: Tensor | None
    ) -> tuple[Tensor | None, ...]:
        move: Move = ctx.move
        order.last_adjoint = move.serial
        if move.started is not None:
            (made, results), move.started = move.started, None
            made.wait()
        elif torch.is_grad_enabled() or not _is_plain():
            link = torch.empty(0, device="cpu") if link is None else link
            if torch.is_grad_enabled():
                link = link + ctx.saved_tensors[0]
            given = _given(gradients, ctx.results, move.result_places)
            link, results = _apply(move.adjoint(ctx.inputs), _in_every_batch(link), given)
        else:
            adjoint = move.adjoint(ctx.inputs)
            results = _untraced(adjoint.make)(_given(gradients, ctx.results, move.result_places))
            adjoint.made.wait()
        return None, link if ctx.has_link else None, *_placed(results, move.input_places, ctx.count)

    @staticmethod
    def jvp(
        ctx: Any, _: None, link: Tensor | None, *tangents: Tensor | None
    ) -> tuple[Tensor | None, ...]:
        move: Move = ctx.move
        forms = dict(zip(move.input_places, ctx.inputs, strict=True))
        given = [forms[i].new().zero_() if (t := tangents[i]) is None else t for i in forms]
        tangent = move.tangent([ctx.results[i] for i in move.result_places])
        link, results = _apply(tangent, _in_every_batch(link), given)
        return link, *_placed(results, move.result_places, len(ctx.results))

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
Moved.forward.__signature__ = inspect.signature(Moved.forward)  # type: ignore[attr-defined]


class _PlainlyMoved(torch.autograd.Function):
    """The same in the older form, which `torch.func` refuses, and which is much quicker to call."""

    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> tuple[Array, ...]:
        output = Moved.forward(*arguments)
        Moved.setup_context(ctx, arguments, output)
        return output

    backward = staticmethod(Moved.backward)
    jvp = staticmethod(Moved.jvp)


class _Waited(torch.autograd.Function):
    """Takes (the node of the call, *results), and returns the same memory."""

    @staticmethod
    def forward(ctx: Any, node: Any, *results: Tensor) -> tuple[Tensor, ...]:
        ctx.move, ctx.inputs, ctx.results = node.move, node.inputs, node.results
        ctx.is_last = order.calls == node.move.serial
        ctx.set_materialize_grads(False)
        return tuple(x.detach() for x in results)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        move: Move = ctx.move
        is_next = ctx.is_last or order.last_adjoint == move.serial + 1
        if not is_next or torch.is_grad_enabled() or not _is_plain():
            return None, *gradients
        forms = [ctx.results[i] for i in move.result_places]
        given = _given(gradients, forms, list(range(len(forms))))
        adjoint = move.adjoint(ctx.inputs)
        move.started = adjoint.made, _untraced(adjoint.make)(given)
        order.last_adjoint = move.serial
        # With these on their way, the engine adds nothing to them in place.
        return None, *given


def after_wait(result: Arrays) -> Arrays:
    """The result of a task that has ended, with a node at which its adjoint can start."""
    results = as_list(result)
    places = [i for i, x in enumerate(results) if isinstance(x, Tensor) and x.requires_grad]
    node: Any = results[places[0]].grad_fn if places else None
    is_ours = hasattr(node, "move") and node.move.result_places == places
    if (
        not is_ours
        or not node.move.has_async_adjoint()
        or not _is_plain()
        or torch.is_inference_mode_enabled()
    ):
        return result
    with torch.enable_grad():
        waited = _untraced(_Waited.apply)(node, *(results[i] for i in places))
    for place, x in zip(places, waited, strict=True):
        results[place] = x
    return shaped_as(result, results)


def _untraced(function: Callable[..., Any]) -> Callable[..., Any]:
    """After a break in a graph, `torch.compile` would go on to trace what it calls."""
    return partial(outside_the_graph, function) if may_be_compiling() else function


def _apply(move: Move, link: Tensor | None, inputs: list[Array]) -> tuple[Tensor, list[Array]]:
    function = Moved if is_transformed() else _PlainlyMoved
    new_link, *results = _untraced(function.apply)(move, link, *inputs)
    return new_link, results


def run(
    op: Operation,
    group: Any,
    inputs: list[Array],
    models: list[Array],
    is_async: bool,
    parameters: tuple[Any, ...],
) -> tuple[Made | None, list[Array]]:
    forms = list(map(Form.of, models, op.result_shapes(group, models, parameters)))
    move = Move(op, group, parameters, forms, *differentiable_places(op, inputs, models), is_async)
    results = _apply(move, None, inputs)[1]
    return move.made.take_tasks() if is_async else None, results


def run_in_place(
    op: Operation, group: Any, fields: list[Array], is_async: bool, parameters: tuple[Any, ...]
) -> tuple[Made, list[Array]]:
    """The call changes the fields themselves, unless a transform has wrapped them."""
    leaves = check_leaves(op, fields)
    if is_transformed():
        forms, places = list(map(Form.of, fields)), differentiable_places(op, fields, fields)[0]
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


def run_onto(
    op: Operation,
    group: Any,
    inputs: list[Array],
    out: list[Array],
    is_async: bool,
    parameters: tuple[Any, ...],
) -> None:
    """For a call that changes `out`, whose old values are its last inputs."""
    both = inputs + out
    if not all(isinstance(x, Tensor) and (x.is_floating_point() or x.is_complex()) for x in both):
        reason = "with gradients, all arrays must be floating tensors; give the others a route"
        raise refusal(op.name, f"{reason} of their own")
    check_leaves(op, out)
    places = list(range(len(both))), list(range(len(out)))
    move = Move(op, group, parameters, list(map(Form.of, out)), *places, is_async)
    for x, result in zip(out, _apply(move, None, both)[1], strict=True):
        x.copy_(result)
