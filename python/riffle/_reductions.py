"""Reductions and scans."""

from __future__ import annotations

from numbers import Number
from typing import Any, overload

import numpy as np

from . import _table as table
from ._arrays import Arrays
from ._calls import Operation, run
from ._core import Group, InvalidArgument, Op, Sharding
from ._slices import split_off_layout
from ._tasks import Task, recording


def _whole(
    operation: Operation, group: Group, x: Arrays, op: Op, out: Arrays, async_op: bool
) -> Any:
    if out is not None or not isinstance(x, (Number, np.bool_)):
        return run(operation, group, x, out, async_op, (op,))
    if recording.is_on:
        raise InvalidArgument(f"riffle: {operation.name} of one number cannot be prepared")
    number = np.array(x)
    # The same reduction in float64 shows whether one of integers has wrapped round.
    can_wrap = number.dtype.kind in "iu" and op in (Op.sum, Op.prod)
    numbers = [number, number.astype(np.float64)] if can_wrap else [number]
    pending = operation.call(group, numbers, numbers, async_op, op)

    def result() -> Any:
        if can_wrap and isinstance(x, int) and abs(number.item() - numbers[1].item()) > 2**62:
            raise InvalidArgument(
                f"riffle: the result of {operation.name} is about {numbers[1].item():.3g}, which "
                f"does not fit in {number.dtype}"
            )
        return number.item()

    return Task(pending, result) if async_op else result()


def all_reduce(
    group: Group, x: Arrays, op: Op = Op.sum, *, out: Arrays = None, async_op: bool = False
) -> Any:
    """Gives every rank the same bits. `x` may be one number, and `out` may be `x`."""
    return _whole(table.ALL_REDUCE, group, x, op, out, async_op)


def inclusive_scan(
    group: Group, x: Arrays, op: Op = Op.sum, *, out: Arrays = None, async_op: bool = False
) -> Any:
    """Gives rank r the reduction over ranks 0 to r. `x` may be one number."""
    return _whole(table.INCLUSIVE_SCAN, group, x, op, out, async_op)


def exclusive_scan(
    group: Group, x: Arrays, op: Op = Op.sum, *, out: Arrays = None, async_op: bool = False
) -> Any:
    """Gives rank r the reduction over ranks 0 to r - 1, and rank 0 the identity."""
    return _whole(table.EXCLUSIVE_SCAN, group, x, op, out, async_op)


def reduce(
    group: Group,
    x: Arrays,
    root: int,
    op: Op = Op.sum,
    *,
    out: Arrays = None,
    async_op: bool = False,
) -> Any:
    """As `all_reduce`, for the root alone. Other ranks get what `gather` gives them."""
    return run(table.REDUCE, group, x, out, async_op, (root, op))


@overload
def reduce_scatter(
    group: Group,
    sharding: Sharding,
    /,
    x: Arrays,
    dim: int | Op = 0,
    op: Op = Op.sum,
    *,
    out: Arrays = None,
    async_op: bool = False,
) -> Any: ...
@overload
def reduce_scatter(
    group: Group,
    /,
    x: Arrays,
    dim: int | Op = 0,
    op: Op = Op.sum,
    *,
    out: Arrays = None,
    async_op: bool = False,
) -> Any: ...
def reduce_scatter(group: Group, /, *args: Any, **options: Any) -> Any:
    """Reduces whole arrays, and leaves each rank its equal part, or its part of a sharding.

    As in C++, `op` may come in the place of `dim`.
    """
    return _reduce_scatter(group, *split_off_layout(args), **options)


def _reduce_scatter(
    group: Group,
    sharding: Sharding | None,
    x: Arrays,
    dim: int | Op = 0,
    op: Op = Op.sum,
    *,
    out: Arrays = None,
    async_op: bool = False,
) -> Any:
    parameters = (0, dim) if isinstance(dim, Op) else (dim, op)
    if sharding is None:
        return run(table.REDUCE_SCATTER, group, x, out, async_op, parameters)
    return run(table.REDUCE_SCATTER_SHARDED, group, x, out, async_op, (sharding, *parameters))
