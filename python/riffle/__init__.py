"""Moves slices of NumPy arrays and PyTorch tensors between MPI ranks.

A call takes one array or a list of them, of any types and strides, and returns its result in the
same form. `out=` writes into existing arrays, and `async_op=True` returns a `Task`. Calls on
PyTorch tensors are differentiable, and can be compiled.
"""

from . import _arrays, _core, _launch_order, _records, _tasks, _traceable, _values  # noqa: F401
from ._bound import all_gather_int32, all_to_all_int32, any_outside
from ._boxes import copy_boxes, copy_boxes_back
from ._core import (
    Box,
    BoxCopy,
    BoxRoute,
    Combine,
    Domain,
    Error,
    Grid,
    Group,
    InvalidArgument,
    Memory,
    Mismatch,
    Op,
    Remainder,
    Route,
    Sharding,
    Shared,
    Stencil,
    Timeout,
    Transport,
    TransportError,
    Unsupported,
)
from ._core import version as __version__
from ._launch import launch, world
from ._prepared import Prepared, prepare
from ._reductions import (
    all_reduce,
    exact_sum,
    exclusive_scan,
    inclusive_scan,
    reduce,
    reduce_scatter,
)
from ._rows import add_images, exchange, exchange_back, fill_ghosts, fold_ghosts, migrate
from ._slices import (
    all_gather,
    all_to_all,
    barrier,
    broadcast,
    fill_halo,
    fill_indices,
    fold_halo,
    gather,
    no_rank,
    recv,
    reshard,
    scatter,
    send,
    send_recv,
    shard,
    shift,
    unshard,
)
from ._tasks import Task
from ._with_torch import depend, init_torch_distributed


def _ordinary_tensor(x: _arrays.Array, may_copy: bool, ignores_derivatives: bool) -> _arrays.Array:
    from ._torch.tensors import ordinary_tensor

    return ordinary_tensor(x, may_copy, ignores_derivatives)


_core.set_hooks(
    ordinary_tensor=_ordinary_tensor,
    type_hash=_records.type_hash,
    stream_getter=_arrays.stream_getter,
    free_cached_memory=_arrays.free_cached_memory,
    new_array_type=_arrays.New,
    facts_of=_traceable.Facts,
    is_reraising=_tasks.is_reraising,
)
if _core.gpu_vendor() != "none":
    _launch_order.ask_nccl_for_it()

__all__ = [
    "Box",
    "BoxCopy",
    "BoxRoute",
    "Combine",
    "Domain",
    "Error",
    "Grid",
    "Group",
    "InvalidArgument",
    "Memory",
    "Mismatch",
    "Op",
    "Prepared",
    "Remainder",
    "Route",
    "Sharding",
    "Shared",
    "Stencil",
    "Task",
    "Timeout",
    "Transport",
    "TransportError",
    "Unsupported",
    "__version__",
    "add_images",
    "all_gather",
    "all_gather_int32",
    "all_reduce",
    "all_to_all",
    "all_to_all_int32",
    "any_outside",
    "barrier",
    "broadcast",
    "copy_boxes",
    "copy_boxes_back",
    "depend",
    "exact_sum",
    "exchange",
    "exchange_back",
    "exclusive_scan",
    "fill_ghosts",
    "fill_halo",
    "fill_indices",
    "fold_ghosts",
    "fold_halo",
    "gather",
    "inclusive_scan",
    "init_torch_distributed",
    "launch",
    "migrate",
    "no_rank",
    "prepare",
    "recv",
    "reduce",
    "reduce_scatter",
    "reshard",
    "scatter",
    "send",
    "send_recv",
    "shard",
    "shift",
    "unshard",
    "world",
]
