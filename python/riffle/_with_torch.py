"""Helpers for programs that use PyTorch."""

from __future__ import annotations

import importlib
import socket
import sys
import weakref
from typing import Any

import numpy as np

from ._arrays import Arrays, as_list, is_tensor
from ._core import Group, Op
from ._errors import refusal
from ._launch import world
from ._reductions import all_reduce
from ._slices import broadcast
from ._tracing import is_compiling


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

        if isinstance(process_group, sys.modules["torch"].distributed.DeviceMesh):
            process_group = process_group.get_group()
        known: Group | None = result_of(from_torch, process_group)
        return known
    dist = importlib.import_module("torch.distributed")
    if not dist.is_initialized():
        raise refusal("Group.from_torch", "call init_process_group first")
    if isinstance(process_group, dist.DeviceMesh) and process_group.ndim == 1:
        process_group = process_group.get_group()
    if process_group == dist.GroupMember.NON_GROUP_MEMBER:
        return None
    process_group = dist.group.WORLD if process_group is None else process_group
    if not isinstance(process_group, dist.ProcessGroup):
        raise refusal(
            "Group.from_torch",
            "it takes a ProcessGroup, or a DeviceMesh with one axis, and not a "
            f"{type(process_group).__name__}",
        )
    if process_group not in _groups:
        _groups[process_group] = _same_ranks(dist, process_group)
    return _groups[process_group]


def group_of(call: str, given: Any) -> Group:
    """For a call that has been given something else in the place of a `Group`."""
    dist = sys.modules.get("torch.distributed")
    if dist is not None and dist.is_available():
        if isinstance(given, dist.DeviceMesh) and given.ndim != 1:
            reason = f"the mesh has {given.ndim} axes; pass one of them, as in mesh[name]"
            raise refusal(call, reason)
        if isinstance(given, (dist.ProcessGroup, dist.DeviceMesh)):
            group = from_torch(given)
            assert group is not None
            return group
        if isinstance(given, int) and given == dist.GroupMember.NON_GROUP_MEMBER:
            raise refusal(call, "this rank is not in the process group")
    raise refusal(
        call,
        f"the group is of type {type(given).__name__}, and not a riffle.Group, a ProcessGroup or a "
        "DeviceMesh. riffle.world() is the group of all ranks",
    )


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
