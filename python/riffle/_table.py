"""Each operation's C++ call, and the shape of its result.

A shape that cannot be worked out is left as it is, so that the C++ call says what is wrong.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import _core
from ._arrays import Shape
from ._calls import Operation
from ._core import Grid, Group, Sharding, no_rank


def _changed(shape: Shape, dim: int, change: Callable[[int], int]) -> Shape:
    if not -len(shape) <= dim < len(shape):
        return shape
    dim %= len(shape)
    return (*shape[:dim], change(shape[dim]), *shape[dim + 1 :])


def _resized(shape: Shape, dim: int, extent: int) -> Shape:
    return _changed(shape, dim, lambda _: extent)


def _joined(group: Group, shape: Shape, dim: int) -> Shape:
    return _changed(shape, dim, lambda extent: extent * group.size)


def _cut(group: Group, shape: Shape, dim: int) -> Shape:
    return _changed(shape, dim, lambda extent: extent // group.size)


def _part(group: Group, shape: Shape, sharding: Sharding, dim: int) -> Shape:
    fits = sharding.ranks() == group.size
    return _resized(shape, dim, sharding.local_size(group.rank)) if fits else shape


def _whole(shape: Shape, sharding: Sharding, dim: int) -> Shape:
    return _resized(shape, dim, sharding.length())


def _box(group: Group, shape: Shape, grid: Grid) -> Shape:
    fits = grid.ranks() == group.size
    return (*grid.local_extents(group.rank), *shape[grid.axes() :]) if fits else shape


def _on_root(group: Group, root: int, shape: Shape) -> Shape | None:
    return shape if group.rank == root else None


def _same(_: Group, shape: Shape, *__: Any) -> Shape:
    return shape


def _is_padded(group: Group, sharding: Sharding, *_: Any) -> bool:
    return sharding.ranks() == group.size and sharding.padding(group.rank) > 0


def _always(*_: Any) -> bool:
    return True


SHARD = Operation(
    _core.shard,
    lambda _, shape, sharding, rank, dim: _resized(shape, dim, sharding.local_size(rank)),
    lambda _, sharding, rank, dim: sharding.padding(rank) > 0,
)
ALL_GATHER = Operation(_core.all_gather, _joined)
UNSHARD = Operation(_core.unshard, lambda _, shape, sharding, dim: _whole(shape, sharding, dim))
RESHARD = Operation(
    _core.reshard,
    lambda group, shape, _, to, dim: _part(group, shape, to, dim),
    lambda group, _, to, dim: _is_padded(group, to),
)
GATHER = Operation(
    _core.gather, lambda group, shape, root, dim: _on_root(group, root, _joined(group, shape, dim))
)
GATHER_SHARDED = Operation(
    _core.gather_sharded,
    lambda group, shape, sharding, root, dim: _on_root(group, root, _whole(shape, sharding, dim)),
)
SCATTER = Operation(_core.scatter, lambda group, shape, _, dim: _cut(group, shape, dim))
SCATTER_SHARDED = Operation(
    _core.scatter_sharded,
    lambda group, shape, sharding, _, dim: _part(group, shape, sharding, dim),
    _is_padded,
)
ALL_TO_ALL = Operation(
    _core.all_to_all,
    lambda group, shape, split, concat: _joined(group, _cut(group, shape, split), concat),
)
ALL_TO_ALL_SHARDED = Operation(
    _core.all_to_all_sharded,
    lambda group, shape, split, concat, split_dim, concat_dim: _whole(
        _part(group, shape, split, split_dim), concat, concat_dim
    ),
    _is_padded,
)
BROADCAST = Operation(_core.broadcast)

SEND = Operation(_core.send, lambda *_: None)
RECV = Operation(_core.recv, _same, lambda _, source: source == no_rank)
SEND_RECV = Operation(_core.send_recv, _same, lambda _, to, source: source == no_rank)
SHIFT = Operation(_core.shift, _same)

ALL_REDUCE = Operation(_core.all_reduce, _same)
REDUCE = Operation(_core.reduce, lambda group, shape, root, _: _on_root(group, root, shape))
REDUCE_SCATTER = Operation(
    _core.reduce_scatter, lambda group, shape, dim, _: _cut(group, shape, dim)
)
REDUCE_SCATTER_SHARDED = Operation(
    _core.reduce_scatter_sharded,
    lambda group, shape, sharding, dim, _: _part(group, shape, sharding, dim),
    _is_padded,
)
INCLUSIVE_SCAN = Operation(_core.inclusive_scan, _same)
EXCLUSIVE_SCAN = Operation(_core.exclusive_scan, _same)

EXCHANGE = Operation(
    _core.exchange, lambda _, shape, route, dim: _resized(shape, dim, route.rows_out())
)
EXCHANGE_BACK = Operation(
    _core.exchange_back,
    lambda _, shape, route, combine, dim: _resized(shape, dim, route.rows_in()),
    _always,
)
MIGRATE = Operation(_core.migrate)

FILL_HALO = Operation(_core.fill_halo)
FOLD_HALO = Operation(_core.fold_halo)
RESHARD_GRID = Operation(
    _core.reshard_grid, lambda group, shape, _, to: _box(group, shape, to), _always
)
GATHER_GRID = Operation(
    _core.gather_grid,
    lambda group, shape, grid, root: _on_root(
        group, root, (*grid.extents(), *shape[grid.axes() :])
    ),
    _always,
)
SCATTER_GRID = Operation(
    _core.scatter_grid, lambda group, shape, grid, _: _box(group, shape, grid), _always
)
