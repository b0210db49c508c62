"""Helpers for programs that use PyTorch."""

from __future__ import annotations

import importlib
import socket
import weakref
from typing import Any

import numpy as np

from ._arrays import Arrays, as_list, is_tensor
from ._core import Group, Op
from ._errors import refusal
from ._launch import world
from ._modes import is_compiling
from ._reductions import all_reduce
from ._slices import broadcast


def depend(loss: Any, *results: Arrays) -> Any:
    """The same loss, whose backward pass also goes through the calls that gave those results.

    Every rank must make the same backward calls. Use this on a rank whose loss uses nothing at all
    of what a call returned, where another rank's loss does.
    """
    for result in results:
        for x in as_list(result):
            if is_tensor(x) and x.requires_grad:
                loss = loss + x.unsqueeze(0)[:0].sum().real.to(loss)
    return loss


_groups: weakref.WeakKeyDictionary[Any, Group] = weakref.WeakKeyDictionary()


def from_torch(process_group: Any = None) -> Group | None:
    """The group of the ranks of a `torch.distributed` group, by default of all, in its order.

    The first call for a process group is collective over its ranks alone, once `riffle.world()`
    exists. A rank that is not in it gets None.
    """
    if is_compiling():
        from ._torch.constants import result_of

        known: Group | None = result_of(from_torch, process_group)
        return known
    dist = importlib.import_module("torch.distributed")
    if not dist.is_initialized():
        raise refusal("Group.from_torch", "call init_process_group first")
    if process_group == dist.GroupMember.NON_GROUP_MEMBER:
        return None
    process_group = dist.group.WORLD if process_group is None else process_group
    if not isinstance(process_group, dist.ProcessGroup):
        raise refusal(
            "Group.from_torch",
            "it takes a ProcessGroup, as from new_group() or mesh.get_group(), and not a "
            f"{type(process_group).__name__}",
        )
    if process_group not in _groups:
        _groups[process_group] = _same_ranks(dist, process_group)
    return _groups[process_group]


def _same_ranks(dist: Any, process_group: Any) -> Group:
    from ._torch import store

    everyone = world()
    members = [dist.get_global_rank(process_group, rank) for rank in range(process_group.size())]
    topic = f"Group.from_torch of process group {process_group.group_name}"
    ranks = list(
        map(
            int,
            store.meet(store.default_store(), topic, dist.get_rank(), members, str(everyone.rank)),
        )
    )
    if len(set(ranks)) < len(ranks):
        raise refusal(
            "Group.from_torch",
            "those ranks are not in one riffle.world(). Without torchrun or mpiexec, call "
            "init_process_group before Riffle's first use",
        )
    return everyone if ranks == list(range(everyone.size)) else everyone._subgroup(ranks)


Group.from_torch = staticmethod(from_torch)  # type: ignore[method-assign]


def init_torch_distributed(group: Group, backend: str | None = None) -> None:
    """Collective. Starts `torch.distributed` on the group's ranks, with no address to choose.

    The back end is NCCL if the group has a GPU, and Gloo otherwise.
    """
    dist = importlib.import_module("torch.distributed")

    is_one_node = all_reduce(group, group.local_rank == group.rank, Op.min)
    host = "127.0.0.1" if is_one_node else socket.gethostname()
    address = np.zeros(300, np.uint8)
    if group.rank == 0:
        store = dist.TCPStore(host, 0, group.size, is_master=True, wait_for_workers=False)
        words = f"{host} {store.port} ".encode()
        address[: len(words)] = list(words)
    host, port, _ = broadcast(group, address, 0).tobytes().decode().split(" ")
    if group.rank != 0:
        store = dist.TCPStore(host, int(port), group.size)
    backend = backend or ("nccl" if group.device >= 0 else "gloo")
    dist.init_process_group(backend, store=store, rank=group.rank, world_size=group.size)
