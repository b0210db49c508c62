"""The table of adjoints.

Each takes the group, the gradients of a call's results, zeros in the shapes of its inputs, and its
parameters. It returns the gradients of the inputs.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import torch
from torch import Tensor

from ._core import Combine, Grid, Group, Op, Route, Sharding, Stencil, Unsupported, all_gather_int32
from ._reductions import all_reduce, exclusive_scan, inclusive_scan, reduce, reduce_scatter
from ._rows import exchange, exchange_back, migrate
from ._slices import (
    all_gather,
    all_to_all,
    broadcast,
    fill_halo,
    fold_halo,
    gather,
    recv,
    reshard,
    scatter,
    send,
    send_recv,
    shard,
    shift,
    unshard,
)

Gradients: TypeAlias = list[Tensor]


def _weighted(group: Group, gradients: Gradients, how: Op | Combine) -> Gradients:
    """The gradients of the sum, for a call that has combined its terms in that way."""
    if how is Op.avg:
        return [g / group.size for g in gradients]
    if how is not Op.sum and how is not Combine.add:
        raise Unsupported(f"riffle: a call with {how} has no gradient; detach its inputs")
    return gradients


def _on_root(group: Group, root: int, gradients: Any, others: Gradients) -> Any:
    return gradients if group.rank == root else others


def _shard(
    _: None, gradients: Gradients, zeros: Gradients, sharding: Sharding, rank: int, dim: int
) -> Gradients:
    positions = torch.tensor(sharding.indices(rank), dtype=torch.long, device=zeros[0].device)
    slots = torch.nonzero(positions >= 0)[:, 0]
    return [
        whole.index_add(dim, positions[slots], g.index_select(dim, slots))
        for whole, g in zip(zeros, gradients, strict=True)
    ]


def _own_slices(group: Group, gradients: Gradients, zeros: Gradients, dim: int) -> Gradients:
    sizes = [part.shape[dim] for part in zeros]
    return [g.narrow(dim, group.rank * n, n) for g, n in zip(gradients, sizes, strict=True)]


def _gather(group: Group, gradients: Gradients, zeros: Gradients, *parameters: Any) -> Any:
    """On ranks other than the root, the gradients are empty, and `scatter` ignores them."""
    parts = [torch.zeros_like(z, memory_format=torch.contiguous_format) for z in zeros]
    if isinstance(parameters[0], (Sharding, Grid)):
        return scatter(group, parameters[0], gradients, *parameters[1:], out=parts)
    return scatter(group, gradients, *parameters, out=parts)


def _scatter(group: Group, gradients: Gradients, zeros: Gradients, *parameters: Any) -> Any:
    if isinstance(parameters[0], (Sharding, Grid)):
        root, wholes = parameters[1], gather(group, parameters[0], gradients, *parameters[1:])
    else:
        root, wholes = parameters[0], gather(group, gradients, *parameters)
    return _on_root(group, root, wholes, zeros)


def _reduce(group: Group, gradients: Gradients, zeros: Gradients, root: int, op: Op) -> Any:
    terms = _on_root(group, root, _weighted(group, gradients, op), zeros)
    return broadcast(group, [t.clone(memory_format=torch.contiguous_format) for t in terms], root)


def _scan(earlier: Callable[..., Any]) -> Callable[..., Gradients]:
    """A rank's term is in the results of all ranks but those that `earlier` sums over."""

    def adjoint(group: Group, gradients: Gradients, _: Gradients, op: Op) -> Gradients:
        terms = _weighted(group, gradients, op)
        totals = all_reduce(group, terms)
        return [all_ - some for all_, some in zip(totals, earlier(group, terms), strict=True)]

    return adjoint


def _migrate(group: Group, gradients: Gradients, _: Gradients, route: Route, dim: int) -> Gradients:
    """Migrating the rows' numbers shows where each came from."""
    rows = max(route.rows_in(), route.rows_out())
    sizes = all_gather_int32(group, rows)
    first = sum(sizes[: group.rank])
    sources = migrate(group, route, torch.arange(first, first + rows))
    asked = Route.by_request(group, Sharding.from_sizes(sizes), sources)
    moved = exchange_back(group, asked, [g.narrow(dim, 0, rows) for g in gradients], dim=dim)
    return [
        torch.cat([m, g.narrow(dim, rows, g.shape[dim] - rows)], dim)
        for m, g in zip(moved, gradients, strict=True)
    ]


def _own_cells(group: Group, grid: Grid, device: torch.device) -> Tensor:
    extents = grid.local_extents(group.rank)
    cells = torch.zeros(extents, dtype=torch.bool, device=device)
    cells[tuple(slice(w, n - w) for w, n in zip(grid.halo(), extents, strict=True))] = True
    return cells


def _where(cells: Tensor, field: Tensor) -> Tensor:
    """A copy of the field that is zero but for those cells."""
    if field.numel() == 0:
        return field.clone()
    return torch.where(cells.reshape(*cells.shape, *[1] * (field.ndim - cells.ndim)), field, 0)


def _fill_halo(
    group: Group, gradients: Gradients, _: Gradients, grid: Grid, stencil: Stencil
) -> Gradients:
    """A ghost that was filled passes its gradient on, and keeps none."""
    own = _own_cells(group, grid, gradients[0].device)
    unchanged = own | ~fill_halo(group, grid, own.clone(), stencil)
    copies = [g.clone(memory_format=torch.contiguous_format) for g in gradients]
    return [_where(unchanged, g) for g in fold_halo(group, grid, copies, Combine.add, stencil)]


def _fold_halo(
    group: Group, gradients: Gradients, _: Gradients, grid: Grid, combine: Combine, stencil: Stencil
) -> Gradients:
    """A ghost keeps its gradient, and gains that of the cell that it stands for."""
    own = _own_cells(group, grid, gradients[0].device)
    cells = [_where(own, g) for g in _weighted(group, gradients, combine)]
    filled = fill_halo(group, grid, cells, stencil)
    return [g + _where(~own, f) for g, f in zip(gradients, filled, strict=True)]


def _recv(group: Group, gradients: Gradients, zeros: Gradients, source: int) -> Gradients:
    send(group, gradients, source)
    return zeros


# fmt: off
ADJOINTS: dict[str, Callable[..., Any]] = {
    "shard": _shard,
    "all_gather": lambda group, g, _, dim: reduce_scatter(group, g, dim),
    "all_gather, slice": _own_slices,
    "unshard": lambda group, g, _, sharding, dim: reduce_scatter(group, sharding, g, dim),
    "unshard, slice": lambda group, g, _, sharding, dim: shard(sharding, group.rank, g, dim),
    "reshard": lambda group, g, _, before, after, dim: reshard(group, after, before, g, dim),
    "reshard_grid": lambda group, g, _, before, after: reshard(group, after, before, g),
    "gather": _gather,
    "gather_sharded": _gather,
    "gather_grid": _gather,
    "scatter": _scatter,
    "scatter_sharded": _scatter,
    "scatter_grid": _scatter,
    "all_to_all": lambda group, g, _, split, concat: all_to_all(group, g, concat, split),
    "all_to_all_sharded": lambda group, g, _, split, concat, split_dim, concat_dim:
        all_to_all(group, concat, split, g, concat_dim, split_dim),
    "broadcast": lambda group, g, zeros, root: _on_root(group, root, reduce(group, g, root), zeros),
    "send": lambda group, _, zeros, to: recv(group, to, like=zeros),
    "recv": _recv,
    "send_recv": lambda group, g, zeros, to, source: send_recv(group, g, source, to, like=zeros),
    "shift": lambda group, g, zeros, by: shift(group, g, -by, like=zeros),
    "all_reduce": lambda group, g, _, op: all_reduce(group, _weighted(group, g, op)),
    "reduce": _reduce,
    "reduce_scatter": lambda group, g, _, dim, op: all_gather(group, _weighted(group, g, op), dim),
    "reduce_scatter_sharded": lambda group, g, _, sharding, dim, op:
        unshard(group, sharding, _weighted(group, g, op), dim),
    "inclusive_scan": _scan(exclusive_scan),
    "exclusive_scan": _scan(inclusive_scan),
    "exchange": lambda group, g, _, route, dim: exchange_back(group, route, g, dim=dim),
    "exchange_back": lambda group, g, _, route, combine, dim:
        exchange(group, route, _weighted(group, g, combine), dim),
    "migrate": _migrate,
    "fill_halo": _fill_halo,
    "fold_halo": _fold_halo,
}
# fmt: on
