"""Tensors whose elements are not plainly in memory."""

from __future__ import annotations

import sys

import torch
from torch import Tensor

from .._arrays import holds_its_elements
from .._modes import has_tangent
from .._private_torch import is_batched, is_batched_by_autograd, is_zero_tensor, without_derivatives


def ordinary_tensor(x: Tensor, may_copy: bool, ignores_derivatives: bool) -> Tensor:
    """The tensor, or a copy, with its values in its storage. An error continues "input 0 ..."."""
    tracer = sys.modules.get("torch.fx.experimental.proxy_tensor")
    is_scripted: bool = torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]
    if is_scripted or (tracer is not None and tracer.get_proxy_mode() is not None):
        raise ValueError(
            "is being traced, and the trace would lack the call. Use torch.compile, and not "
            "torch.jit.trace, torch.export or make_fx"
        )
    if x.is_meta:
        raise ValueError("is on the meta device, and so has no elements to move")
    values = without_derivatives(x)
    if is_batched(values):
        raise ValueError("has a batch axis of vmap, but this call takes only one tensor there")
    if is_batched_by_autograd(values):
        raise ValueError(
            "is a batch from is_grads_batched or vectorize=True. Use torch.func.jacrev or vmap"
        )
    is_tracked = values is not x and (x.is_floating_point() or x.is_complex())
    if not ignores_derivatives and (is_tracked or has_tangent(x)):
        what = "has a tangent" if has_tangent(x) else "may have derivatives under torch.func"
        raise ValueError(f"{what}, which a call with out= or a prepared call cannot carry")
    x = values
    if not holds_its_elements(x):
        kind = f"a {type(x).__name__}, which has no elements of its own"
    elif is_zero_tensor(x):
        kind = "a zero tensor, which has no memory"
    elif (x.is_conj() or x.is_neg()) and _fits_its_storage(x):
        kind = "lazily conjugated or negated"
    else:
        return x
    if not may_copy:
        raise ValueError(f"is {kind}. It can be only an input of a call that is not prepared")
    try:
        with torch.no_grad():
            copy: Tensor = without_derivatives(x.clone())
    except (RuntimeError, AssertionError, TypeError) as error:
        raise ValueError(f"is {kind}, and cannot be copied into a plain tensor: {error}") from None
    # A wrapper that stands for one plain tensor gives that, and any other stays what it is.
    if not holds_its_elements(copy):
        raise ValueError(f"is {kind}; pass the plain tensor that it holds, as from to_local()")
    return copy


def _fits_its_storage(x: Tensor) -> bool:
    last = sum((n - 1) * stride for n, stride in zip(x.shape, x.stride(), strict=True))
    needed = (x.storage_offset() + last + 1) * x.element_size()
    return x.numel() == 0 or needed <= x.untyped_storage().nbytes()
