"""The operations that move rows along a route."""

from __future__ import annotations

from typing import Any

from . import _table as table
from ._arrays import Array, Arrays, as_list
from ._buckets import as_route, exchange_back_weighted
from ._calls import run, run_in_place
from ._choices import chosen
from ._core import Combine, Domain, Group, Route
from ._errors import refusal
from ._groups import collective
from ._modes import is_followed, recording
from ._private_torch import is_transformed
from ._tasks import Task
from ._tracing import is_compiling


@collective
def exchange(
    group: Group,
    route: Route,
    x: Arrays,
    dim: int = 0,
    *,
    out: Arrays = None,
    async_op: bool = False,
) -> Any:
    """Sends the rows of `x`, which lie along `dim`, where the route says."""
    return run(table.EXCHANGE, group, x, out, async_op, (as_route(route), dim))


@collective
def exchange_back(
    group: Group,
    route: Route,
    x: Arrays,
    combine: Combine | str = Combine.add,
    dim: int = 0,
    *,
    weights: Array = None,
    out: Arrays = None,
    async_op: bool = False,
) -> Any:
    """Sends each row back, and combines it into the row of `out` that it came from.

    A new result starts as zero, or for `min` and `max` as the greatest or the least value. On a
    route from `by_buckets`, each row may be added times its entry's weight in `weights`.
    """
    if out is None and not is_compiling() and recording.is_on:
        raise refusal("exchange_back", "a prepared call needs out=, which it combines into")
    route, combine = as_route(route), chosen("exchange_back", Combine, combine)
    if weights is None:
        return run(table.EXCHANGE_BACK, group, x, out, async_op, (route, combine, dim))
    if combine is not Combine.add:
        raise refusal("exchange_back", f"rows with weights are added, but combine is {combine}")
    return exchange_back_weighted(group, route, x, weights, dim, out, async_op)


@collective
def migrate(
    group: Group, route: Route, fields: Arrays, dim: int = 0, *, async_op: bool = False
) -> Any:
    """`exchange` in place, at a cost in proportion to the rows that move. It returns the fields.

    They need room for both `route.rows_in()` and `route.rows_out()` rows. Afterwards the first
    `route.rows_out()` are this rank's.
    """
    return run_in_place(table.MIGRATE, group, fields, async_op, (route, dim))


@collective
def fill_ghosts(
    group: Group, route: Route, positions: Array, fields: Arrays = None, *, async_op: bool = False
) -> Any:
    """Puts the ghosts after the first `route.rows_in()` rows of each array, in place.

    Those of `positions`, which may be None, get their periodic shift. It returns whichever of the
    two it was given, and for both a list of all the arrays.
    """
    if positions is None:
        return run_in_place(table.FILL_GHOSTS_UNSHIFTED, group, fields, async_op, (route,))
    if isinstance(positions, (list, tuple)):
        raise refusal("fill_ghosts", "positions is one array; pass others as fields")
    arrays = positions if fields is None else [positions, *as_list(fields)]
    if not (is_followed([positions]) and is_transformed()):
        return run_in_place(table.FILL_GHOSTS, group, arrays, async_op, (route,))
    # Under `vmap` the positions become several arrays, of which the call would shift only one.
    result = run_in_place(table.FILL_GHOSTS_UNSHIFTED, group, arrays, False, (route,))
    add_images(route, table.ghosts_of(route, positions))
    return Task(None, result) if async_op else result


@collective
def fold_ghosts(
    group: Group,
    route: Route,
    fields: Arrays,
    combine: Combine | str = Combine.add,
    *,
    async_op: bool = False,
) -> Any:
    """Combines each ghost into the row that it stands for, and returns the fields."""
    parameters = (route, chosen("fold_ghosts", Combine, combine))
    return run_in_place(table.FOLD_GHOSTS, group, fields, async_op, parameters)


def add_images(route: Route, ghost_positions: Array) -> Array:
    """Adds its periodic shift to each position that has arrived by `to_ghosts`, in place."""
    return run_in_place(table.ADD_IMAGES, None, ghost_positions, False, (route,))


def _wrap(self: Domain, positions: Array, images: Array = None) -> Array:
    """Brings positions into the cell on the periodic axes, in place, and returns them.

    It adds the periods that it takes off to `images`, which are like positions, but integers.
    """
    if images is None:
        return run_in_place(table.WRAP, None, positions, False, (self,))
    return run_in_place(table.WRAP_WITH_IMAGES, None, [positions, images], False, (self,))[0]


Domain.wrap = _wrap  # type: ignore[method-assign]
