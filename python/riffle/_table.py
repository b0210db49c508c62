"""One record for each operation: its call, the shape of its result, and its adjoint.

Adjoints get PyTorch's tensors, with autograd switched off.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from . import _core
from . import _shapes as shapes
from ._arrays import Array, as_list
from ._core import Combine, Grid, Group, Op, Peer, Route, Sharding, Stencil
from ._holders import forget_migration_when_freed
from ._operation import Operation, Transpose

Tensors = list[Array]


def _zero(*_: Any) -> float:
    return 0


def _padding(group: Group, sharding: Sharding | None, *_: Any) -> float | None:
    if sharding is None or sharding.ranks() != group.size:
        return None
    return 0 if sharding.padding(group.rank) > 0 else None


def _weighted(group: Group, gradients: Tensors, *parameters: Any) -> Tensors:
    """The last parameter is the reduction."""
    return [g / group.size for g in gradients] if parameters[-1] is Op.avg else gradients


def _copy(_: Any, gradients: Tensors, out: Tensors, *__: Any) -> None:
    for result, g in zip(out, gradients, strict=True):
        result.copy_(g)


# Slices along an axis.


def _shard_adjoint(
    _: None, gradients: Tensors, out: Tensors, sharding: Sharding, rank: int, dim: int
) -> None:
    positions = out[0].new_empty(sharding.local_size(rank), dtype=int)
    _core.fill_indices(None, None, positions, False, sharding, rank)
    slots = (positions >= 0).nonzero()[:, 0] if sharding.padding(rank) > 0 else None
    for whole, g in zip(out, gradients, strict=True):
        if slots is None:
            whole.zero_().index_copy_(dim, positions, g)
        else:
            whole.zero_().index_copy_(dim, positions[slots], g.index_select(dim, slots))


def _own_slices(group: Group, gradients: Tensors, out: Tensors, dim: int) -> None:
    for part, g in zip(out, gradients, strict=True):
        part.copy_(g.narrow(dim, group.rank * part.shape[dim], part.shape[dim]))


SHARD = Operation(
    "shard",
    _core.shard,
    lambda _, shape, sharding, rank, dim: shapes.resized(shape, dim, sharding.local_size(rank)),
    _shard_adjoint,
    gaps=lambda _, sharding, rank, dim: 0 if sharding.padding(rank) > 0 else None,
)
FILL_INDICES = Operation("fill_indices", _core.fill_indices, shapes.same, _copy)
ALL_GATHER = Operation(
    "all_gather",
    _core.all_gather,
    lambda group, shape, dim: shapes.whole(group, shape, None, dim),
    Transpose("reduce_scatter", lambda dim: (None, dim, Op.sum)),
)
ALL_GATHER_FOR_ONE_LOSS = replace(ALL_GATHER, name="all_gather for one loss", adjoint=_own_slices)
UNSHARD = Operation(
    "unshard",
    _core.unshard,
    shapes.whole,
    Transpose("reduce_scatter", lambda sharding, dim: (sharding, dim, Op.sum)),
)
UNSHARD_FOR_ONE_LOSS = replace(
    UNSHARD,
    name="unshard for one loss",
    adjoint=lambda group, g, out, sharding, dim: SHARD.into(
        None, g, out, sharding, group.rank, dim
    ),
)
RESHARD = Operation(
    "reshard",
    _core.reshard,
    lambda group, shape, _, after, dim: shapes.part(group, shape, after, dim),
    Transpose("reshard", lambda before, after, dim: (after, before, dim)),
    gaps=lambda group, _, after, dim: _padding(group, after),
)
# These three, and `reduce_scatter`, take None for a sharding where the parts are equal.
GATHER = Operation(
    "gather",
    _core.gather,
    lambda group, shape, sharding, _, dim: shapes.whole(group, shape, sharding, dim),
    Transpose("scatter"),
    has_results=lambda group, _, root, dim: group.rank == root,
)
SCATTER = Operation(
    "scatter",
    _core.scatter,
    lambda group, shape, sharding, _, dim: shapes.part(group, shape, sharding, dim),
    Transpose("gather"),
    gaps=_padding,
)
ALL_TO_ALL = Operation(
    "all_to_all",
    _core.all_to_all,
    shapes.swapped,
    Transpose(
        "all_to_all",
        lambda split, concat, split_dim, concat_dim: (concat, split, concat_dim, split_dim),
    ),
    gaps=_padding,
)
BROADCAST = Operation(
    "broadcast",
    _core.broadcast,
    None,
    Transpose("reduce", lambda root: (root, Op.sum)),
)
BARRIER = Operation("barrier", _core.barrier, None, _copy)

# Point to point. The first three take both peers.

SEND_RECV: Operation = Operation(
    "send_recv",
    _core.send_recv,
    shapes.same,
    lambda group, g, out, to, source: SEND_RECV.into(group, g, out, source, to),
    gaps=lambda _, to, source: 0 if source == Peer.no_rank else None,
    is_message=True,
)
SEND = replace(SEND_RECV, name="send", call=_core.send, has_results=lambda *_: False)
RECV = replace(SEND_RECV, name="recv", call=_core.recv)
SHIFT = Operation("shift", _core.shift, shapes.same, Transpose("shift", lambda by: (-by,)))

# Reductions.


def _reduce_adjoint(group: Group, gradients: Tensors, out: Tensors, root: int, op: Op) -> None:
    if group.rank == root:
        _copy(group, _weighted(group, gradients, op), out)
    _core.broadcast(group, None, out, False, root)


ALL_REDUCE = Operation("all_reduce", _core.all_reduce, shapes.same, Transpose("all_reduce"))
ALL_REDUCE_FOR_ONE_LOSS = replace(
    ALL_REDUCE,
    name="all_reduce for one loss",
    adjoint=lambda group, g, out, op: _copy(group, _weighted(group, g, op), out),
)
REDUCE = Operation(
    "reduce",
    _core.reduce,
    shapes.same,
    _reduce_adjoint,
    has_results=lambda group, root, _: group.rank == root,
)
REDUCE_SCATTER = Operation(
    "reduce_scatter",
    _core.reduce_scatter,
    lambda group, shape, sharding, dim, _: shapes.part(group, shape, sharding, dim),
    Transpose("unshard", lambda sharding, dim, _: (sharding, dim), _weighted),
    gaps=_padding,
)
INCLUSIVE_SCAN = Operation(
    "inclusive_scan",
    _core.inclusive_scan,
    shapes.same,
    lambda group, g, out, _: _core.reverse_scan(group, g, out, False, True),
)
EXCLUSIVE_SCAN = Operation(
    "exclusive_scan",
    _core.exclusive_scan,
    shapes.same,
    lambda group, g, out, _: _core.reverse_scan(group, g, out, False, False),
)

# Rows along a route.


def _migrate(group: Group, _: None, fields: Any, *arguments: Any) -> Any:
    task = _core.migrate(group, None, fields, *arguments)
    for field in as_list(fields):
        forget_migration_when_freed(field)
    return task


def _migrate_adjoint(
    group: Group, gradients: Tensors, out: Tensors, route: Route, dim: int
) -> None:
    """Rows past those that have arrived are left as they were, and so keep their gradients."""
    _copy(group, gradients, out)
    for result in out:
        result.narrow(dim, 0, route.rows_out()).zero_()
    arrived = [g.narrow(dim, 0, route.rows_out()) for g in gradients]
    sent = [result.narrow(dim, 0, route.rows_in()) for result in out]
    _core.exchange_back(group, arrived, sent, False, route.in_place(), Combine.add, dim)


def _with_weights(have_arrived: bool, group: Group, x: Any, out: Any, *arguments: Any) -> Any:
    is_async, route, _, dim, weights = arguments
    inputs = [*as_list(x), weights]
    return _core.exchange_back_weighted(group, inputs, out, is_async, route, dim, have_arrived)


def ghosts_of(route: Route, field: Array) -> Array:
    return field[route.rows_in() : route.rows_in() + route.rows_out()]


def _fill_ghosts_adjoint(group: Group, gradients: Tensors, out: Tensors, route: Route) -> None:
    """A ghost passes its gradient on, and keeps none."""
    FOLD_GHOSTS.into(group, gradients, out, route, Combine.add)
    for result in out:
        ghosts_of(route, result).zero_()


def _fold_ghosts_adjoint(
    group: Group, gradients: Tensors, out: Tensors, route: Route, _: Combine
) -> None:
    """A ghost keeps its gradient, and gains that of the row that it stands for."""
    FILL_GHOSTS_UNSHIFTED.into(group, gradients, out, route)
    for result, g in zip(out, gradients, strict=True):
        ghosts_of(route, result).add_(ghosts_of(route, g))


EXCHANGE = Operation(
    "exchange",
    _core.exchange,
    lambda _, shape, route, dim: shapes.resized(shape, dim, route.rows_out()),
    Transpose("exchange_back", lambda route, dim: (route, Combine.add, dim)),
)
EXCHANGE_BACK = Operation(
    "exchange_back",
    _core.exchange_back,
    lambda _, shape, route, combine, dim: shapes.resized(shape, dim, route.rows_in()),
    Transpose("exchange", lambda route, _, dim: (route, dim)),
    gaps=lambda _, route, combine, dim: {Combine.min: math.inf, Combine.max: -math.inf}.get(
        combine, 0
    ),
)
EXCHANGE_ENTRIES = Operation(
    "exchange_back of weights",
    _core.exchange_entries,
    lambda _, shape, route: (route.rows_out(),),
    lambda group, g, out, route: _core.exchange_entries_back(
        group, g, [result.zero_() for result in out], False, route
    ),
    gaps=_zero,
)
# These three take weights as a last parameter.
_UNWEIGHTED = Operation(
    "exchange_back without its weights",
    lambda *arguments: _core.exchange_back(*arguments[:-1]),
    lambda _, shape, route, combine, dim, __: shapes.resized(shape, dim, route.rows_in()),
    Transpose("exchange", lambda route, _, dim, __: (route, dim)),
    gaps=_zero,
)
EXCHANGE_BACK_WEIGHTED = replace(
    _UNWEIGHTED, name="exchange_back with weights", call=partial(_with_weights, False)
)
EXCHANGE_BACK_SCALED = replace(
    _UNWEIGHTED,
    name="exchange_back with weights that have arrived",
    call=partial(_with_weights, True),
    linear_part=_UNWEIGHTED,
)
MIGRATE = Operation("migrate", _migrate, None, _migrate_adjoint)
FILL_GHOSTS_UNSHIFTED = Operation(
    "fill_ghosts without positions", _core.fill_ghosts_unshifted, None, _fill_ghosts_adjoint
)
FILL_GHOSTS = Operation(
    "fill_ghosts", _core.fill_ghosts, None, _fill_ghosts_adjoint, linear_part=FILL_GHOSTS_UNSHIFTED
)
FOLD_GHOSTS = Operation("fold_ghosts", _core.fold_ghosts, None, _fold_ghosts_adjoint)
WRAP = Operation("Domain.wrap", _core.wrap, None, _copy, is_shift=True)
WRAP_WITH_IMAGES = replace(WRAP, name="Domain.wrap with images", call=_core.wrap_with_images)
ADD_IMAGES = Operation("add_images", _core.add_images, None, _copy, is_shift=True)

# Grids.


Grids = Grid | tuple[Grid, ...]


def _filled_ghosts(group: Group, grids: Grids, stencil: Stencil, fields: Tensors) -> Tensors:
    """For each field, true where `fill_halo` writes: there it replaces a number that is unique."""

    def numbers_on(grid: Grid) -> Array:
        leading = [1] * grid._leading_axes()
        shape = (*grid._box_axis(group.rank), *leading, *grid.local_extents(group.rank))
        own = fields[0].new_ones(math.prod(shape), dtype=int).cumsum(0).reshape(shape)
        return own * group.size + group.rank

    numbers = [numbers_on(grid) for grid in (grids if isinstance(grids, tuple) else [grids])]
    filled = [x.clone() for x in numbers]
    _core.fill_halo(group, None, filled, False, grids, stencil)
    masks = [after != before for after, before in zip(filled, numbers, strict=True)]
    return masks if isinstance(grids, tuple) else masks * len(fields)


def _zero_where(points: Array, field: Array) -> Array:
    if field.numel() == 0:
        return field
    return field.masked_fill_(points.reshape(*points.shape, *[1] * (field.ndim - points.ndim)), 0)


def _fill_halo_adjoint(
    group: Group, gradients: Tensors, out: Tensors, grids: Grids, stencil: Stencil
) -> None:
    """A ghost that was filled passes its gradient on, and keeps none."""
    FOLD_HALO.into(group, gradients, out, grids, Combine.add, stencil)
    for result, ghosts in zip(out, _filled_ghosts(group, grids, stencil, out), strict=True):
        _zero_where(ghosts, result)


def _fold_halo_adjoint(
    group: Group, gradients: Tensors, out: Tensors, grids: Grids, _: Combine, stencil: Stencil
) -> None:
    """A ghost keeps its gradient, and gains that of the cell that it stands for."""
    FILL_HALO.into(group, gradients, out, grids, stencil)
    masks = _filled_ghosts(group, grids, stencil, out)
    for result, g, ghosts in zip(out, gradients, masks, strict=True):
        _zero_where(~ghosts, result).add_(g)


def _onto_zeros(call: Callable[..., object]) -> Callable[..., object]:
    def adjoint(group: Group, gradients: Tensors, out: Tensors, *parameters: Any) -> None:
        call(group, gradients, [result.zero_() for result in out], False, *parameters)

    return adjoint


FILL_HALO = Operation("fill_halo", _core.fill_halo, None, _fill_halo_adjoint)
FOLD_HALO = Operation("fold_halo", _core.fold_halo, None, _fold_halo_adjoint)
RESHARD_GRID = Operation(
    "reshard by grids",
    _core.reshard_grid,
    shapes.regridded,
    _onto_zeros(_core.reshard_grid_back),
    gaps=_zero,
)
GATHER_GRID = Operation(
    "gather by a grid",
    _core.gather_grid,
    lambda group, shape, grid, _: shapes.regridded(group, shape, grid, None),
    _onto_zeros(_core.gather_grid_back),
    gaps=_zero,
    has_results=lambda group, _, root: group.rank == root,
)
SCATTER_GRID = Operation(
    "scatter by a grid",
    _core.scatter_grid,
    lambda group, shape, grid, _: shapes.regridded(group, shape, None, grid),
    _onto_zeros(_core.scatter_grid_back),
    gaps=_zero,
)
