"""A blocking call on one ordinary tensor, which is most calls, and whose time is mostly Python's.

Its node keeps only the call's arguments. For any backward pass but the usual one, it first turns
into the general node of `autograd`.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from .._arrays import Shape, with_huge_pages
from .._core import Combine, Op
from .._operation import Operation
from .._private_torch import is_only_reverse_mode, raw_apply
from .._tracing import outside_the_graph
from .autograd import Moved, order
from .moves import Form, Made, Move

_CLASSES = (Tensor, torch.nn.Parameter)
_REAL = {torch.float16, torch.bfloat16, torch.float32, torch.float64}
_NOT_LINEAR = {*map(id, (Op.prod, Op.min, Op.max, Combine.replace, Combine.min, Combine.max))}


def is_ordinary(x: Any) -> bool:
    return (
        type(x) in _CLASSES
        and x.dtype in _REAL
        and x.layout is torch.strided
        and not x.is_neg()
        and is_only_reverse_mode()
    )


def _new(like: Tensor, shape: Shape) -> Tensor:
    is_alike = shape == like.shape and like.is_contiguous()
    result: Tensor = with_huge_pages(torch.empty_like(like) if is_alike else like.new_empty(shape))
    return result


def _result(op: Operation, group: Any, x: Tensor, parameters: tuple[Any, ...]) -> Tensor:
    result = _new(x, op.shape_on(group, x.shape, parameters))
    op.into(group, [x], [result], *parameters)
    return result


class _Single(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: Any, _: None, x: Tensor) -> Any:
        if is_dynamo_compiling():
            return outside_the_graph(_Single.forward, ctx, call, None, x)
        op, group, parameters = call
        result, link = _result(op, group, x, parameters), x.new_empty(0)
        order.calls += 1
        ctx.call = *call, group._last_call(), order.calls, x.shape, result.shape, x.dtype, x.device
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(link)
        return link, result

    @staticmethod
    def backward(ctx: Any, link: Tensor, gradient: Tensor) -> Any:
        if is_dynamo_compiling():
            return outside_the_graph(_Single.backward, ctx, link, gradient)
        op, group, parameters, number, serial, shape, result_shape, *kind = ctx.call
        is_linear = _NOT_LINEAR.isdisjoint(map(id, parameters))
        if is_linear and not torch.is_grad_enabled() and is_ordinary(gradient):
            order.last_adjoint = serial
            origin, result = (number, [0]), _new(gradient, shape)
            group = group._for_derivative(origin, origin, False, False)
            op.adjoint(group, [gradient], [result], *parameters)
            return None, None, result
        ctx.inputs, ctx.results = [Form(tuple(shape), *kind)], [Form(tuple(result_shape), *kind)]
        ctx.move = Move(op, group, parameters, ctx.results, [0], [0], made=Made((number, number)))
        ctx.move.serial, ctx.has_link, ctx.count = serial, False, 1
        return Moved.backward(ctx, link, gradient)


_apply = raw_apply(_Single)


def run(op: Operation, group: Any, x: Tensor, parameters: tuple[Any, ...]) -> Tensor:
    if x.requires_grad and torch.is_grad_enabled():
        result: Tensor = _apply((op, group, parameters), None, x)[1]
        return result
    return _result(op, group, x, parameters)
