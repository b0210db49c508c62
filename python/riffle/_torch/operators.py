"""The custom operators that stand for Riffle's calls in a compiled graph.

All but `change` have an ordered effect, so a graph keeps them, and their order. Such an operator
may not change its arguments. A "template" gives a result's type, device and shape, and is empty:
its own shape has a 0 in front. A "ticket" is the key of a call that has been made, and so carries
that call's number to the backward pass at run time.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.fx.traceback import get_current_meta
from torch.utils import checkpoint

from .. import _core
from .._arrays import with_huge_pages
from .._choices import MEMBERS
from .._errors import refusal
from .._modes import recording
from .._operation import by_name
from .._private_torch import checkpoint_mode, keep_in_order, traced_base_of
from . import repairs
from .fields import change_views, whole_tensors
from .keys import key_for, target_of
from .moves import Form, Move

_library = torch.library.Library("riffle", "FRAGMENT")  # type: ignore[no-untyped-call]
#: They take any strides, and their host code must run every time.
_TAGS = (torch.Tag.flexible_layout, torch.Tag.cudagraph_unsafe)

_NO_TICKET = torch.empty(1, dtype=torch.int64, device="cpu")
_CONSTANTS: dict[str, Any] = {"none": None} | {
    f"{kind}.{name}": member
    for kind, members in MEMBERS.items()
    for name, member in members.items()
}

repairs.keep_order_in_inductor()
repairs.keep_effects_among_views()
repairs.keep_effects_out_of_cuda_graphs()


@dataclass
class _Ticket:
    move: Move
    #: Until they are waited for.
    results: list[Tensor]
    #: While it lives, dropping the ticket is an error.
    alarm: object = None

    def require_wait(self) -> None:
        """Only the wait writes the results to `out=`. Python would ignore an error in `__del__`."""
        reason = "a compiled function has dropped its task, and has not written out=; wait for it"
        error = refusal(self.move.op.name, reason)
        self.alarm = weakref.ref(self, partial(_core.raise_later, error))


def _never_again(mode: Any, *call: Any) -> Any:
    """A checkpoint in a graph keeps a call's results, since an effect cannot be recomputed."""
    policy, mode.policy_fn = mode.policy_fn, lambda *_, **__: checkpoint.CheckpointPolicy.MUST_SAVE
    try:
        return mode.__torch_dispatch__(*call)
    finally:
        mode.policy_fn = policy


def _fake(operator: Any, results: Callable[..., Any]) -> None:
    """Says what it returns while it is traced."""

    def traced(*arguments: Any) -> Any:
        # PyTorch 2.10 and 2.11 use no mode for a checkpoint, but mark all of it to be recomputed.
        node = get_current_meta()
        if "recompute" in node:
            node["recompute"] = checkpoint.CheckpointPolicy.MUST_SAVE
        return results(*arguments)

    torch.library.register_fake(operator, traced)


def _with_version(name: str) -> str:
    """Inductor keeps graphs on disk by the names in them, and those of another release must go."""
    return f"{name}_{_core.version.replace('.', '_')}"


def _operator(function: Any) -> Any:
    name = _with_version(function.__name__)
    operator = torch.library.custom_op(f"riffle::{name}", function, mutates_args=(), tags=_TAGS)
    overload = getattr(torch.ops.riffle, name).default
    repairs.skip_needless_dispatch(overload, torch.compiler.disable(function))  # type: ignore[no-untyped-call]
    keep_in_order(_library, overload.name())
    operator.register_torch_dispatch(checkpoint_mode(), _never_again)
    return operator


def template(like: Tensor, shape: tuple[int, ...]) -> Tensor:
    return torch.empty((0, *shape), dtype=like.dtype, device=like.device)


def _forms(templates: list[Tensor]) -> list[Form]:
    return [Form.of(x, tuple(x.shape[1:])) for x in templates]


def _empty(templates: list[Tensor]) -> list[Tensor]:
    return [x.new_empty(x.shape[1:]) for x in templates]


def _stand_ins(templates: list[Tensor]) -> list[Tensor]:
    """They have the shapes of results that are not there yet, and take one element each."""
    return [x.new_empty_strided(x.shape[1:], [0] * (x.ndim - 1)) for x in templates]


def _copies(tensors: list[Tensor]) -> list[Tensor]:
    return [Form.of(x).new().copy_(x) for x in tensors]


def _copy_each(targets: list[Tensor], sources: list[Tensor]) -> None:
    for target, source in zip(targets, sources, strict=True):
        target.copy_(source)


def _parameters(call: str, kinds: str, keys: list[Tensor], integers: list[int]) -> list[Any]:
    """The reverse of `compiled._flattened`."""
    tensors, numbers = iter(keys), iter(integers)
    parameters: list[Any] = []
    for kind in kinds.split():
        if kind == "key":
            parameters.append(target_of(call, next(tensors)))
        elif kind in _CONSTANTS:
            parameters.append(_CONSTANTS[kind])
        elif kind.isdecimal():
            parameters.append(tuple(target_of(call, next(tensors)) for _ in range(int(kind))))
        else:
            parameters.append(next(tensors if kind == "tensor" else numbers))
    return parameters


def _require_no_recording(call: str) -> None:
    if recording.is_on:
        raise refusal(call, "the body of a prepare cannot make its calls in a compiled function")


@_operator
def call(
    name: str,
    kinds: str,
    keys: list[Tensor],
    integers: list[int],
    inputs: list[Tensor],
    templates: list[Tensor],
    old: list[Tensor],
    input_places: list[int],
    result_places: list[int],
    is_async: bool,
    waits: bool,
) -> list[Tensor]:
    """Returns a ticket, and the results or their stand-ins. With `out=`, they start as `old`."""
    _require_no_recording(name)
    op = by_name[name]
    group, *parameters = _parameters(name, kinds, keys, integers)
    if not (is_async or old or input_places or result_places):
        results = list(map(with_huge_pages, _empty(templates)))
        op.into(group, list(inputs), results, *parameters)
        return [torch.empty_like(_NO_TICKET), *results]
    places = list(input_places), list(result_places)
    move = Move(op, group, tuple(parameters), _forms(templates), *places, is_async)
    # The graph may use the inputs' memory again as soon as this returns.
    inputs = inputs if waits else _copies(inputs)
    with torch.no_grad():
        if old:
            results = _copies(old)
            move.note_made(op.call(group, inputs, results, is_async, *parameters), 0)
        else:
            results = move.make(inputs)
    if not waits:
        ticket = _Ticket(move, results)
        if old:
            ticket.require_wait()
        return [key_for(ticket), *_stand_ins(templates)]
    move.made.wait()
    return [key_for(_Ticket(move, [])), *results]


def _traced_call(*arguments: Any) -> list[Tensor]:
    templates, waits = arguments[5], arguments[-1]
    ticket = torch.empty(1, dtype=torch.int64, device="cpu")
    return [ticket, *(_empty if waits else _stand_ins)(templates)]


_fake(call, _traced_call)


def _traced_turn() -> Tensor:
    return torch.empty(0, dtype=torch.int8, device="cpu")


#: It has no elements, so all turns can share it, whatever a graph then uses its memory for.
_TURN = _traced_turn()


def _nothing(*_: Any) -> None:
    pass


def _change(
    turn: Tensor,
    name: str,
    kinds: str,
    keys: list[Tensor],
    integers: list[int],
    wholes: list[Tensor],
    layout: list[int],
    is_async: bool,
) -> None:
    """A call that works in place, on fields as `whole_tensors` gives them."""
    _require_no_recording(name)
    group, *parameters = _parameters(name, kinds, keys, integers)

    def on(fields: list[Tensor]) -> None:
        task = by_name[name].call(group, None, fields, is_async, *parameters)
        if task is not None:
            task.wait()

    if layout:
        change_views(wholes, layout, on)
    else:
        on(list(wholes))


def _without_autograd(name: str, schema: str, function: Any, traced: Any) -> Any:
    """The wrappers of `custom_op` would take as long as a halo of a large field does."""
    name = _with_version(name)
    _library.define(name + schema, tags=_TAGS)  # type: ignore[no-untyped-call]
    _library.impl(name, function, "CompositeExplicitAutograd")  # type: ignore[no-untyped-call]
    _library.impl(name, torch.library.fallthrough_kernel, "Autograd")  # type: ignore[no-untyped-call]
    operator = getattr(torch.ops.riffle, name).default
    repairs.skip_needless_dispatch(operator, function)
    _fake(operator, traced)
    torch.library.register_torch_dispatch(operator, checkpoint_mode(), _never_again)
    return operator


#: `change` claims to change the result of the first of these, which the second then reads.
take_turn = _without_autograd("take_turn", "() -> Tensor", lambda: _TURN, _traced_turn)
end_turn = _without_autograd("end_turn", "(Tensor turn) -> ()", _nothing, _nothing)
keep_in_order(_library, take_turn.name())
keep_in_order(_library, end_turn.name())
change: Any = _without_autograd(
    "change",
    torch.library.infer_schema(_change, mutates_args=("turn", "wholes")),
    _change,
    lambda *_: repairs.let_it_change_arguments(change),
)


@torch.compiler.allow_in_graph  # type: ignore[misc]
def change_in_turn(
    name: str,
    kinds: str,
    keys: list[Tensor],
    integers: list[int],
    fields: list[Tensor],
    is_async: bool,
) -> None:
    """Only the stage of the compiler that traces into this knows which fields are views."""
    # A view of another type, as from `view_as_real`, has no place among its tensor's elements.
    alike = [x if traced_base_of(x).dtype == x.dtype else x.clone() for x in fields]
    turn = take_turn()
    change(turn, name, kinds, keys, integers, *whole_tensors(alike), is_async)
    end_turn(turn)
    for x, changed in zip(fields, alike, strict=True):
        if changed is not x:
            x.copy_(changed)


@_operator
def adjoint(ticket: Tensor, gradients: list[Tensor], templates: list[Tensor]) -> list[Tensor]:
    move: Move = target_of("backward", ticket).move
    with torch.no_grad():
        transpose = move.adjoint(_forms(templates))
        results = transpose.make(gradients)
    transpose.made.wait()
    return results


_fake(adjoint, lambda ticket, gradients, templates: _empty(templates))


def _set_up_call(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    _, _, _, _, tensors, _, _, ctx.input_places, ctx.result_places, _, _ = inputs
    ticket, *results = output
    ctx.inputs = [Form.of(x) for x in tensors]
    # The gradients must be nested as the arguments are, and an empty list may be one of tensors.
    ctx.nothing = [
        [None] * len(x) if isinstance(x, list) and all(isinstance(t, Tensor) for t in x) else None
        for x in inputs
    ]
    ctx.mark_non_differentiable(*(x for i, x in enumerate(results) if i not in ctx.result_places))
    ctx.save_for_backward(ticket)


def _call_backward(ctx: Any, gradients: list[Tensor]) -> tuple[Any, ...]:
    forms = [ctx.inputs[i] for i in ctx.input_places]
    results = adjoint(
        ctx.saved_tensors[0],
        [gradients[1 + i] for i in ctx.result_places],
        [torch.empty((0, *form.shape), dtype=form.dtype, device=form.device) for form in forms],
    )
    by_place = dict(zip(ctx.input_places, results, strict=True))
    return *ctx.nothing[:4], [by_place.get(i) for i in range(len(ctx.inputs))], *ctx.nothing[5:]


call.register_autograd(_call_backward, setup_context=_set_up_call)


@_operator
def wait(ticket: Tensor, stand_ins: list[Tensor]) -> list[Tensor]:
    pending: _Ticket = target_of("Task.wait", ticket)
    results, pending.results, pending.alarm = pending.results, [], None
    pending.move.made.wait()
    return results


def _set_up_wait(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    pairs = zip(output, inputs[1], strict=True)
    ctx.mark_non_differentiable(*(x for x, stand_in in pairs if not stand_in.requires_grad))


_fake(wait, lambda ticket, stand_ins: [x.new_empty(x.shape) for x in stand_ins])
wait.register_autograd(lambda ctx, gradients: (None, list(gradients)), setup_context=_set_up_wait)


def is_done(ticket: Tensor) -> bool:
    done: bool = target_of("Task.test", ticket).move.made.test()
    return done


@_operator
def route_by_buckets(
    keys: list[Tensor], ids: Tensor, align: int, capacity: int, own_buckets: int
) -> list[Tensor]:
    """Returns the route's key, and the offsets and counts of this rank's buckets."""
    group, buckets = (target_of("Route.by_buckets", key) for key in keys)
    route = _core.Route.by_buckets(group, buckets, ids, align=align, capacity=capacity)
    return [key_for(route), route.bucket_offsets(), route.bucket_counts()]


def _traced_route(_: Any, ids: Tensor, *numbers: int) -> list[Tensor]:
    lists = [ids.new_empty(numbers[-1] + more, dtype=torch.int64) for more in (1, 0)]
    return [torch.empty(1, dtype=torch.int64, device="cpu"), *lists]


_fake(route_by_buckets, _traced_route)


@_operator
def run_prepared(key: Tensor, reads: list[Tensor], writes: list[Tensor]) -> list[Tensor]:
    """The graph may hold the tensors' values elsewhere, and does not expect them to change."""
    _require_no_recording("Prepared.run")
    calls, own_reads, own_writes = target_of("Prepared.run", key)
    own = [x.data for x in (*own_reads, *own_writes)]
    given, before = _copies([*reads, *writes]), _copies(own)
    try:
        _copy_each(own, given)
        calls.run()
        return _copies(own[len(reads) :])
    finally:
        _copy_each(own, before)


_fake(run_prepared, lambda key, reads, writes: [x.new_empty(x.shape) for x in writes])
