"""The operations that move rows along a route."""

from __future__ import annotations

from dataclasses import replace
from functools import wraps
from typing import Any

from . import _table as table
from ._arrays import Arrays, as_list, fill_with_extreme
from ._calls import run, run_in_place
from ._core import Combine, Group, InvalidArgument, Route
from ._tasks import recording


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
    return run(table.EXCHANGE, group, x, out, async_op, (route, dim))


def exchange_back(
    group: Group,
    route: Route,
    x: Arrays,
    combine: Combine = Combine.add,
    dim: int = 0,
    *,
    out: Arrays = None,
    async_op: bool = False,
) -> Any:
    """Sends each row back, and combines it into the row of `out` that it came from.

    A new result starts as zero, or for `min` and `max` as the greatest or the least value.
    """
    op = table.EXCHANGE_BACK
    if out is None and recording.is_on:
        raise InvalidArgument("riffle: a prepared exchange_back needs out=, which it combines into")
    if out is None and combine in (Combine.min, Combine.max):
        op = _FROM_EXTREMES
    return run(op, group, x, out, async_op, (route, combine, dim))


@wraps(table.EXCHANGE_BACK.call)
def _from_extremes(group: Group, x: Arrays, out: Arrays, is_async: bool, *parameters: Any) -> Any:
    for result in as_list(out):
        fill_with_extreme(result, greatest=Combine.min in parameters)
    return table.EXCHANGE_BACK.call(group, x, out, is_async, *parameters)


_FROM_EXTREMES = replace(table.EXCHANGE_BACK, call=_from_extremes)


def migrate(
    group: Group, route: Route, fields: Arrays, dim: int = 0, *, async_op: bool = False
) -> Any:
    """`exchange` in place, at a cost in proportion to the rows that move. It returns the fields.

    They need room for both `route.rows_in()` and `route.rows_out()` rows. Afterwards the first
    `route.rows_out()` are this rank's.
    """
    return run_in_place(table.MIGRATE, group, fields, async_op, (route, dim))
