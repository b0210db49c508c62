"""A call on one ordinary tensor, which is most calls, and whose time is mostly Python's.

A group keeps what it has worked out for its last few such calls. Their node keeps little else. For
any backward pass but the usual one, it first turns into the general node of `autograd`.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, empty_like, is_grad_enabled
from torch.compiler import is_dynamo_compiling

from .._arrays import Shape, with_huge_pages
from .._core import Combine, Op, Sharding, can_be_read, is_ordinary
from .._operation import OnOne, Operation
from .._private_torch import raw_apply
from .._tasks import Task
from .._tracing import outside_the_graph
from .autograd import Moved, order
from .moves import Form, Made, Move

_NOT_LINEAR = {*map(id, (Op.prod, Op.min, Op.max, Combine.replace, Combine.min, Combine.max))}
#: Parameters that take little memory. A route may take much.
_LIGHT = (type(None), int, Op, Sharding)
_MOST_KEPT = 32
#: Fewer elements than this never fill a huge page.
_FEW = 2**18
#: In bytes. A task works on a copy of such an input, which is quicker than pinning its memory.
_MOST_COPIED = 2**16
_Allocator = Callable[[Tensor], Tensor]
_LINK = torch.empty(0, dtype=torch.float32, device="cpu")


def _allocator(shape: Shape, like: Shape, is_row_major: bool = False) -> _Allocator:
    """What makes a row-major tensor of that shape, from one that has the other."""
    if math.prod(shape) >= _FEW:
        return lambda x: with_huge_pages(x.new_empty(shape))
    if shape != like:
        return lambda x: x.new_empty(shape)
    if is_row_major:
        return empty_like
    return lambda x: empty_like(x) if x.is_contiguous() else x.new_empty(shape)


class _Call:
    """All that follows from an operation, its parameters and its input's form."""

    def __init__(self, op: Operation, group: Any, x: Tensor, parameters: tuple[Any, ...]) -> None:
        self.op, self.parameters = op, parameters
        self.input, self.result = Form.of(x), Form.of(x, *op.result_shapes(group, [x], parameters))
        self.new_result = _allocator(self.result.shape, self.input.shape, x.is_contiguous())
        self.forward = op.for_one(group, parameters)
        #: What makes a gradient, and the adjoint. The first backward pass sets them.
        self.backward: tuple[_Allocator, OnOne] | None = None

    def find_backward(self, group: Any) -> tuple[_Allocator, OnOne] | None:
        if _NOT_LINEAR.isdisjoint(map(id, self.parameters)):
            adjoint = self.op.adjoint_for_one(group, self.parameters)
            self.backward = _allocator(self.input.shape, self.result.shape), adjoint
        return self.backward


class _Single(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: _Call, group: Any, x: Tensor) -> Any:
        if is_dynamo_compiling():
            return outside_the_graph(_Single.forward, ctx, call, group, x)
        result, link = call.new_result(x), empty_like(_LINK)
        call.forward(group, x, result)
        order.calls += 1
        ctx.call = call, group, group._last_call(), order.calls
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(link)
        return link, result

    @staticmethod
    def backward(ctx: Any, link: Tensor, gradient: Tensor) -> Any:
        if is_dynamo_compiling():
            return outside_the_graph(_Single.backward, ctx, link, gradient)
        call, group, number, serial = ctx.call
        backward = call.backward or call.find_backward(group)
        if backward is not None and not is_grad_enabled() and is_ordinary(gradient):
            order.last_adjoint = serial
            new_gradient, adjoint = backward
            result = new_gradient(gradient)
            adjoint(group._for_adjoint_of(number), gradient, result)
            return None, None, result
        ctx.inputs, ctx.results = [call.input], [call.result]
        made = Made((number, number))
        ctx.move = Move(call.op, group, call.parameters, ctx.results, [0], [0], made=made)
        ctx.move.serial, ctx.has_link, ctx.count = serial, False, 1
        return Moved.backward(ctx, link, gradient)


_apply = raw_apply(_Single)


def _keep(group: Any, key: bytes, call: _Call) -> None:
    """The call holds its parameters, and so their ids in the key stay theirs."""
    if all(isinstance(parameter, _LIGHT) for parameter in call.parameters):
        if len(vars(group).setdefault("_calls", {})) >= _MOST_KEPT:
            group._calls.clear()
        group._calls[key] = call


def run(
    key: bytes, op: Operation, group: Any, x: Tensor, is_async: bool, parameters: tuple[Any, ...]
) -> Any:
    """None for a call that needs the general way."""
    is_followed = x.requires_grad and is_grad_enabled()
    if is_async and (is_followed or not x.is_cpu or x.nbytes > _MOST_COPIED or not can_be_read(x)):
        return None
    call = getattr(group, "_calls", {}).get(key)
    if call is None:
        if not op.is_single(group, parameters):
            return None
        call = _Call(op, group, x, parameters)
        _keep(group, key, call)
    if is_followed:
        return _apply(call, group, x)[1]
    result = call.new_result(x)
    if is_async:
        return Task(op.into(group, [x.clone()], [result], *parameters, is_async=True), result)
    call.forward(group, x, result)
    return result
