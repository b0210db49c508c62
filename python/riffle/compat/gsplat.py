"""The functions of `gsplat.distributed` 1.5.3, on the CPU as well as on GPUs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

import riffle
from riffle._errors import refusal

__all__ = [
    "all_gather_int32",
    "all_gather_tensor_list",
    "all_to_all_int32",
    "all_to_all_tensor_list",
    "cli",
]

Counts = Sequence[int | Tensor] | Tensor


def _world(call: str, world_size: int) -> riffle.Group:
    world = riffle.world()
    if world_size != world.size:
        raise refusal(
            f"compat.gsplat.{call}", f"world_size is {world_size}, but there are {world.size} ranks"
        )
    return world


def _integers(counts: Counts) -> list[int]:
    return [int(count) for count in (counts.tolist() if isinstance(counts, Tensor) else counts)]


def all_gather_int32(
    world_size: int, value: int | Tensor, device: torch.device | None = None
) -> list[Any]:
    """Every rank's integer, as integers or as tensors, whichever `value` is."""
    if world_size == 1:
        return [value]
    world = _world("all_gather_int32", world_size)
    if isinstance(value, Tensor):
        return list(riffle.all_gather(world, value.detach().reshape(1)))
    return riffle.all_gather_int32(world, value)


def all_to_all_int32(
    world_size: int, values: Counts, device: torch.device | None = None
) -> list[Any]:
    """Sends `values[q]` to rank q. What comes from rank q is of the same kind as `values[q]`."""
    if world_size == 1:
        return list(values)
    received = riffle.all_to_all_int32(_world("all_to_all_int32", world_size), _integers(values))
    return [
        torch.full_like(model, count) if isinstance(model, Tensor) else count
        for model, count in zip(values, received, strict=True)
    ]


def all_gather_tensor_list(world_size: int, tensor_list: list[Tensor]) -> list[Tensor]:
    """Joins each tensor over the ranks, on axis 0. It is differentiable."""
    if world_size == 1:
        return tensor_list
    return list(riffle.all_gather(_world("all_gather_tensor_list", world_size), list(tensor_list)))


def all_to_all_tensor_list(
    world_size: int, tensor_list: list[Tensor], splits: Counts, output_splits: Counts | None = None
) -> list[Tensor]:
    """Sends the first `splits[0]` rows of each tensor to rank 0, and so on. Differentiable."""
    if world_size == 1:
        return tensor_list
    world = _world("all_to_all_tensor_list", world_size)
    expected = None if output_splits is None else _integers(output_splits)
    route = riffle.Route.by_splits(world, _integers(splits), expected)
    return list(riffle.exchange(world, route, list(tensor_list)))


def cli(fn: Callable[[int, int, int, Any], object], args: Any, verbose: bool = False) -> bool:
    """Calls `fn(local_rank, world_rank, world_size, args)` on every rank, as `riffle.launch` does.

    With a GPU, `local_rank` is its index. On several ranks, `torch.distributed` is started too.
    """
    riffle.launch(partial(_work, fn, args, verbose))
    return True


def _work(
    fn: Callable[[int, int, int, Any], object], args: Any, verbose: bool, world: riffle.Group
) -> None:
    if verbose:
        print(f"Rank {world.rank} of {world.size} starts")
    if world.device >= 0:
        torch.cuda.set_device(world.device)
    starts_torch = world.size > 1 and not dist.is_initialized()
    if starts_torch:
        riffle.init_torch_distributed(world)
    fn(world.device if world.device >= 0 else world.local_rank, world.rank, world.size, args)
    if starts_torch and dist.is_initialized():
        riffle.barrier(world)
        dist.destroy_process_group()
    if verbose:
        print(f"Rank {world.rank} of {world.size} is done")
