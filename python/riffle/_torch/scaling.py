"""The derivatives of the weighted `exchange_back`.

That call is the plain one on rows times their weights, but it multiplies as it adds. So autograd
is shown a product whose value is just the rows, and the call's own derivatives are the plain ones.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from .._private_torch import is_in_forward_mode, is_transformed


def _along(scales: Tensor, x: Tensor, dim: int) -> Tensor:
    return scales.reshape(scales.shape[0], *[1] * (x.ndim - 1 - dim % x.ndim))


def _as_matrix(x: Tensor, dim: int) -> Tensor:
    wide = torch.promote_types(x.dtype, torch.float32)
    return x.movedim(dim, 0).unsqueeze(-1).flatten(1).to(wide)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, scales: Tensor, dim: int) -> Tensor:
        ctx.dim = dim
        ctx.save_for_backward(x, scales)
        return x.detach()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        x, scales = ctx.saved_tensors
        of_x = of_scales = None
        if ctx.needs_input_grad[1]:
            rows, columns = _as_matrix(gradient, ctx.dim), _as_matrix(x, ctx.dim).conj()
            dots = torch.bmm(rows.unsqueeze(1), columns.unsqueeze(1).mT)
            of_scales = dots.real.flatten().to(scales.dtype)
        if ctx.needs_input_grad[0]:
            # The gradient comes straight from the call's adjoint, so nothing else holds it.
            may_change = not torch.is_grad_enabled() and not torch.compiler.is_compiling()
            factors = _along(scales, x, ctx.dim)
            of_x = gradient.mul_(factors) if may_change else (gradient * factors).to(x.dtype)
        return of_x, of_scales, None


def scaled(rows: list[Tensor], scales: Tensor, dim: int) -> tuple[list[Tensor], Tensor | None]:
    """The inputs for the call, and the weights that it has still to multiply them by, if any."""
    if is_transformed() or is_in_forward_mode():
        return [(x * _along(scales, x, dim)).to(x.dtype) for x in rows], None
    if torch.is_grad_enabled() and any(x.requires_grad for x in (*rows, scales)):
        rows = [_Product.apply(x, scales, dim) for x in rows]  # type: ignore[no-untyped-call]
    return rows, scales.detach()
