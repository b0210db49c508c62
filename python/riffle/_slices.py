"""The operations that move slices: along an axis, on a grid, or between two ranks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from . import _table as table
from ._arrays import Array, Arrays, as_list, is_tensor, shaped_as
from ._calls import run, run_in_place
from ._choices import Backward, ByBackward, chosen
from ._core import Combine, Grid, Group, Peer, Sharding, Stencil
from ._errors import refusal
from ._groups import as_peer, collective, message
from ._operation import Operation
from ._tasks import Task

no_rank = Peer.no_rank

#: One grid, or one for each field.
Grids = Grid | Sequence[Grid]

_ALL_GATHER = ByBackward(sum=table.ALL_GATHER, slice=table.ALL_GATHER_FOR_ONE_LOSS)
_UNSHARD = ByBackward(sum=table.UNSHARD, slice=table.UNSHARD_FOR_ONE_LOSS)


def _is_grids(x: object) -> bool:
    return isinstance(x, Grid) or (
        isinstance(x, (list, tuple)) and len(x) > 0 and isinstance(x[0], Grid)
    )


def _parameter(grids: Any) -> Any:
    return tuple(grids) if isinstance(grids, list) else grids


def _refuse_dim(call: str, dim: int | None) -> None:
    if dim is not None:
        raise refusal(call, "a call with a Grid takes no dim, since the grid has the axes")


def shard(
    sharding: Sharding, rank: int, x: Arrays, dim: int = 0, *, fill: Any = None, out: Arrays = None
) -> Any:
    """Copies a rank's part out of whole arrays. It needs no MPI.

    The padding gets `fill`, which is one value or one for each array. Without it, new padding is 0.
    """
    count = len(as_list(x))
    values = fill if isinstance(fill, (list, tuple)) else [fill] * count
    if len(values) != count:
        raise refusal("shard", f"there are {len(values)} values to fill with, for {count} arrays")
    result = run(table.SHARD, None, x, out, False, (sharding, rank, dim))
    if fill is None or sharding.padding(rank) == 0:
        return result
    slots = [slot for slot, position in enumerate(sharding.indices(rank)) if position < 0]
    return shaped_as(
        result, [_filled(*pair, slots, dim) for pair in zip(as_list(result), values, strict=True)]
    )


def _filled(x: Array, value: Any, slots: list[int], dim: int) -> Array:
    where = (*[slice(None)] * (dim % x.ndim), slots)
    if not is_tensor(x) and hasattr(x, "at"):
        return x.at[(*where[:-1], np.array(slots))].set(value)  # JAX's arrays cannot be changed.
    x[where] = value
    return x


def fill_indices(sharding: Sharding, rank: int, out: Array) -> None:
    """Writes `sharding.indices(rank)` into an array with one axis."""
    run(table.FILL_INDICES, None, None, out, False, (sharding, rank))


@collective
def all_gather(
    group: Group,
    x: Arrays,
    dim: int = 0,
    *,
    out: Arrays = None,
    async_op: bool = False,
    backward: Backward = "sum",
) -> Any:
    """Joins the ranks' equal parts along `dim`, in rank order.

    With `backward="sum"`, a part's gradient is summed over the ranks. Use `"slice"` where all ranks
    compute the same loss from the result.
    """
    return run(_ALL_GATHER[backward], group, x, out, async_op, (dim,))


@collective
def unshard(
    group: Group,
    sharding: Sharding,
    x: Arrays,
    dim: int = 0,
    *,
    out: Arrays = None,
    async_op: bool = False,
    backward: Backward = "sum",
) -> Any:
    """Gives every rank the whole, in its original order. `backward` is as in `all_gather`."""
    if sharding is None:
        raise refusal("unshard", "the sharding is None. For equal parts, call all_gather")
    return run(_UNSHARD[backward], group, x, out, async_op, (sharding, dim))


@collective
def reshard(
    group: Group,
    before: Sharding | Grids,
    after: Sharding | Grids,
    x: Arrays,
    dim: int | None = None,
    *,
    out: Arrays = None,
    async_op: bool = False,
) -> Any:
    """Goes from one sharding of `dim` to another, or from one grid to another."""
    if _is_grids(before):
        _refuse_dim("reshard", dim)
        return run(
            table.RESHARD_GRID, group, x, out, async_op, (_parameter(before), _parameter(after))
        )
    return run(table.RESHARD, group, x, out, async_op, (before, after, dim or 0))


@overload
def gather(
    group: Group,
    layout: Sharding | Grids,
    /,
    x: Arrays,
    root: int,
    dim: int = 0,
    *,
    out: Arrays = None,
    async_op: bool = False,
) -> Any: ...
@overload
def gather(
    group: Group,
    /,
    x: Arrays,
    root: int,
    dim: int = 0,
    *,
    out: Arrays = None,
    async_op: bool = False,
) -> Any: ...
@collective
def gather(group: Group, /, *args: Any, **options: Any) -> Any:
    """Gives the root the whole: of equal parts, or by a sharding or a grid that comes first.

    Other ranks get None, or an empty tensor through which their backward pass can go.
    """
    operations = (table.GATHER, table.GATHER_GRID)
    return _rooted(operations, group, *split_off_layout(args), **options)


@overload
def scatter(
    group: Group,
    layout: Sharding | Grids,
    /,
    x: Arrays,
    root: int,
    dim: int = 0,
    *,
    out: Arrays = None,
    async_op: bool = False,
) -> Any: ...
@overload
def scatter(
    group: Group,
    /,
    x: Arrays,
    root: int,
    dim: int = 0,
    *,
    out: Arrays = None,
    async_op: bool = False,
) -> Any: ...
@collective
def scatter(group: Group, /, *args: Any, **options: Any) -> Any:
    """The reverse of `gather`.

    On other ranks than the root, `x` only shows the type and the shape of the whole, and whether it
    needs gradients. With `out`, it may be None there.
    """
    operations = (table.SCATTER, table.SCATTER_GRID)
    return _rooted(operations, group, *split_off_layout(args), **options)


def split_off_layout(args: tuple[Any, ...]) -> tuple[Any, ...]:
    """The arguments, with None in front unless they start with a sharding or a grid."""
    return args if args and (isinstance(args[0], Sharding) or _is_grids(args[0])) else (None, *args)


def _rooted(
    operations: tuple[Operation, Operation],
    group: Group,
    layout: Sharding | Grids | None,
    x: Arrays,
    root: int,
    dim: int | None = None,
    *,
    out: Arrays = None,
    async_op: bool = False,
) -> Any:
    on_axis, on_grid = operations
    if _is_grids(layout):
        _refuse_dim(on_grid.name, dim)
        return run(on_grid, group, x, out, async_op, (_parameter(layout), root))
    return run(on_axis, group, x, out, async_op, (layout, root, dim or 0))


@overload
def all_to_all(
    group: Group,
    split: Sharding,
    concat: Sharding,
    /,
    x: Arrays,
    split_dim: int = 0,
    concat_dim: int = 0,
    *,
    out: Arrays = None,
    async_op: bool = False,
) -> Any: ...
@overload
def all_to_all(
    group: Group,
    /,
    x: Arrays,
    split_dim: int = 0,
    concat_dim: int = 0,
    *,
    out: Arrays = None,
    async_op: bool = False,
) -> Any: ...
@collective
def all_to_all(group: Group, /, *args: Any, **options: Any) -> Any:
    """Cuts `x` along `split_dim`, sends part q to rank q, and joins what arrives on `concat_dim`.

    The parts are equal, unless two shardings come first. Then `x` is sharded by `concat` along
    `concat_dim`, and the result by `split` along `split_dim`.
    """
    if args and isinstance(args[0], Sharding):
        return _all_to_all(group, args[:2], *args[2:], **options)
    return _all_to_all(group, (None, None), *args, **options)


def _all_to_all(
    group: Group,
    shardings: tuple[Any, ...],
    x: Arrays,
    split_dim: int = 0,
    concat_dim: int = 0,
    *,
    out: Arrays = None,
    async_op: bool = False,
) -> Any:
    return run(table.ALL_TO_ALL, group, x, out, async_op, (*shardings, split_dim, concat_dim))


@collective
def broadcast(group: Group, x: Arrays, root: int, *, async_op: bool = False) -> Any:
    """Copies the root's arrays over everyone else's, in place, and returns them."""
    return run_in_place(table.BROADCAST, group, x, async_op, (root,))


@collective
def barrier(group: Group, *, async_op: bool = False) -> Task | None:
    """Completes once every rank has made the call. It does not wait for GPU work."""
    task: Task | None = run_in_place(table.BARRIER, group, None, async_op, ())
    return task


@collective
def fill_halo(
    group: Group,
    grid: Grids,
    fields: Arrays,
    stencil: Stencil | str = Stencil.box,
    *,
    async_op: bool = False,
) -> Any:
    """Gives each ghost cell the value of the cell that it stands for, and returns the fields."""
    parameters = _parameter(grid), chosen("fill_halo", Stencil, stencil)
    return run_in_place(table.FILL_HALO, group, fields, async_op, parameters)


@collective
def fold_halo(
    group: Group,
    grid: Grids,
    fields: Arrays,
    combine: Combine | str = Combine.add,
    stencil: Stencil | str = Stencil.box,
    *,
    async_op: bool = False,
) -> Any:
    """Combines each ghost cell into the cell that it stands for, and returns the fields."""
    return run_in_place(
        table.FOLD_HALO,
        group,
        fields,
        async_op,
        (
            _parameter(grid),
            chosen("fold_halo", Combine, combine),
            chosen("fold_halo", Stencil, stencil),
        ),
    )


@message(lambda x=None, to=None, *_, **__: (to, None))
def send(group: Group, x: Arrays, to: int, *, async_op: bool = False) -> Any:
    """Sends to one rank, and may wait for its `recv`.

    It returns None, or an empty tensor through which the backward pass can go.
    """
    return run(table.SEND, group, x, None, async_op, (as_peer("send", to), no_rank))


@message(lambda source=None, *_, **__: (None, source))
def recv(
    group: Group, source: int, *, like: Arrays = None, out: Arrays = None, async_op: bool = False
) -> Any:
    """Receives into `out`, or into new arrays like `like`, which says if they need gradients."""
    return run(
        table.RECV, group, None, out, async_op, (no_rank, as_peer("recv", source)), like=like
    )


@message(lambda x=None, to=None, source=None, *_, **__: (to, source))
def send_recv(
    group: Group,
    x: Arrays,
    to: int,
    source: int,
    *,
    like: Arrays = None,
    out: Arrays = None,
    async_op: bool = False,
) -> Any:
    """Sends and receives at once. The result is like `x`, unless `like` or `out` says otherwise.

    `no_rank` skips a side. A new result is then zero.
    """
    peers = as_peer("send_recv", to), as_peer("send_recv", source)
    return run(table.SEND_RECV, group, x, out, async_op, peers, like=like)


@collective
def shift(
    group: Group,
    x: Arrays,
    by: int = 1,
    *,
    like: Arrays = None,
    out: Arrays = None,
    async_op: bool = False,
) -> Any:
    """Every rank sends to rank + `by`, round the ring. The result is as in `send_recv`."""
    return run(table.SHIFT, group, x, out, async_op, (by,), like=like)
