"""NeMo's helper for context parallelism."""

from __future__ import annotations

from typing import Any

from torch import Tensor

import riffle
from riffle._errors import refusal

__all__ = ["cat_outputs_cp"]


def cat_outputs_cp(x: Tensor, seq_dim: int, cp_group: Any) -> Tensor:
    """Joins the ranks' parts along `seq_dim`, in rank order.

    `cp_group` is a `riffle.Group`, or a group of `torch.distributed`.
    """
    group = cp_group if isinstance(cp_group, riffle.Group) else riffle.Group.from_torch(cp_group)
    if group is None:
        raise refusal("compat.nemo.cat_outputs_cp", "this rank is not in cp_group")
    whole: Tensor = riffle.all_gather(group, x, seq_dim)
    return whole
