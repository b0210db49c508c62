"""NeMo's helper for context parallelism."""

from __future__ import annotations

from typing import Any

import torch.distributed as dist
from torch import Tensor

import riffle

__all__ = ["cat_outputs_cp"]


def cat_outputs_cp(x: Tensor, seq_dim: int, cp_group: Any) -> Tensor:
    """Joins the ranks' parts along `seq_dim`, in rank order.

    `cp_group` is a `riffle.Group`, or a `torch.distributed` group of all ranks.
    """
    if not isinstance(cp_group, riffle.Group):
        world = riffle.world()
        if (dist.get_rank(cp_group), dist.get_world_size(cp_group)) != (world.rank, world.size):
            raise riffle.InvalidArgument(
                "riffle.compat.nemo: cp_group is not the group of all ranks; "
                "make a riffle.Group for it with riffle.world().split(color)"
            )
        cp_group = world
    whole: Tensor = riffle.all_gather(cp_group, x, seq_dim)
    return whole
