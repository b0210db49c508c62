"""Helpers for programs that use PyTorch."""

from __future__ import annotations

import importlib
import socket
from typing import Any

import numpy as np

from ._arrays import Arrays, as_list, is_tensor
from ._core import Group, Op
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
