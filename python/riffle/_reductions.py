"""Reductions and scans."""

from __future__ import annotations

from typing import Any, overload

import numpy as np

from . import _core
from . import _table as table
from ._arrays import Arrays, as_list, is_tensor, shaped_as
from ._calls import run
from ._choices import Backward, ByBackward, chosen
from ._core import Group, Op, Sharding
from ._errors import refusal
from ._groups import collective
from ._modes import recording
from ._operation import Operation
from ._private_torch import without_derivatives
from ._slices import split_off_layout
from ._tasks import Task
from ._tracing import is_compiling, outside_the_graph

_ALL_REDUCE = ByBackward(sum=table.ALL_REDUCE, slice=table.ALL_REDUCE_FOR_ONE_LOSS)
_NUMBERS = (int, float, complex, np.number, np.bool_)


def _whole(
    operation: Operation, group: Group, x: Arrays, op: Op | str, out: Arrays, async_op: bool
) -> Any:
    op = chosen(operation.name, Op, op) if isinstance(op, str) else op
    if out is not None or not isinstance(x, _NUMBERS):
        return run(operation, group, x, out, async_op, (op,))
    if is_compiling():
        return outside_the_graph(_whole, operation, group, x, op, out, async_op)
    if recording.is_on:
        raise refusal(operation.name, "a call on one number cannot be prepared")
    task = _OneNumber(operation, group, x, op, async_op)
    return task if async_op else task.wait()


class _OneNumber(Task):
    def __init__(self, operation: Operation, group: Group, x: Any, op: Op, is_async: bool) -> None:
        number = np.array(x)
        # The same reduction in float64 shows whether one of integers has wrapped round.
        can_wrap = number.dtype.kind in "iu" and op in (Op.sum, Op.prod)
        numbers = [number, number.astype(np.float64)] if can_wrap else [number]
        super().__init__(operation.call(group, numbers, numbers, is_async, op), numbers)
        self._name, self._must_fit = operation.name, can_wrap and isinstance(x, int)

    def wait(self) -> Any:
        number, *estimate = super().wait()
        if self._must_fit and abs(number.item() - estimate[0].item()) > 2**62:
            raise refusal(
                self._name,
                f"the result is about {estimate[0].item():.3g}, which does not fit in "
                f"{number.dtype}",
            )
        return number.item()


@collective
def all_reduce(
    group: Group,
    x: Arrays,
    op: Op | str = Op.sum,
    *,
    out: Arrays = None,
    async_op: bool = False,
    backward: Backward = "sum",
) -> Any:
    """Gives every rank the same bits. `x` may be one number, and `out` may be `x`.

    `backward` is as in `all_gather`: with `"slice"`, each rank keeps its own gradient.
    """
    return _whole(_ALL_REDUCE[backward], group, x, op, out, async_op)


@collective
def inclusive_scan(
    group: Group, x: Arrays, op: Op | str = Op.sum, *, out: Arrays = None, async_op: bool = False
) -> Any:
    """Gives rank r the reduction over ranks 0 to r. `x` may be one number."""
    return _whole(table.INCLUSIVE_SCAN, group, x, op, out, async_op)


@collective
def exclusive_scan(
    group: Group, x: Arrays, op: Op | str = Op.sum, *, out: Arrays = None, async_op: bool = False
) -> Any:
    """Gives rank r the reduction over ranks 0 to r - 1, and rank 0 the identity."""
    return _whole(table.EXCLUSIVE_SCAN, group, x, op, out, async_op)


@collective
def reduce(
    group: Group,
    x: Arrays,
    root: int,
    op: Op | str = Op.sum,
    *,
    out: Arrays = None,
    async_op: bool = False,
) -> Any:
    """As `all_reduce`, for the root alone. Other ranks get what `gather` gives them."""
    return run(table.REDUCE, group, x, out, async_op, (root, chosen("reduce", Op, op)))


@collective
def exact_sum(group: Group, x: Arrays) -> Any:
    """The correctly rounded sum of all elements on all ranks, as a `float`, with no gradient.

    It has the same bits however they are dealt. A list gives a sum for each array.
    """
    if is_compiling():
        return outside_the_graph(exact_sum, group, x)
    terms = [without_derivatives(t.detach()) if is_tensor(t) else t for t in as_list(x)]
    return shaped_as(x, _core.exact_sum(group, terms))


@overload
def reduce_scatter(
    group: Group,
    sharding: Sharding,
    /,
    x: Arrays,
    dim: int | Op | str = 0,
    op: Op | str = Op.sum,
    *,
    out: Arrays = None,
    async_op: bool = False,
) -> Any: ...
@overload
def reduce_scatter(
    group: Group,
    /,
    x: Arrays,
    dim: int | Op | str = 0,
    op: Op | str = Op.sum,
    *,
    out: Arrays = None,
    async_op: bool = False,
) -> Any: ...
@collective
def reduce_scatter(group: Group, /, *args: Any, **options: Any) -> Any:
    """Reduces whole arrays, and leaves each rank its equal part, or its part of a sharding.

    As in C++, `op` may come in the place of `dim`.
    """
    return _reduce_scatter(group, *split_off_layout(args), **options)


def _reduce_scatter(
    group: Group,
    sharding: Sharding | None,
    x: Arrays,
    dim: int | Op | str = 0,
    op: Op | str = Op.sum,
    *,
    out: Arrays = None,
    async_op: bool = False,
) -> Any:
    axis, reduction = (0, dim) if isinstance(dim, (Op, str)) else (dim, op)
    parameters = sharding, axis, chosen("reduce_scatter", Op, reduction)
    return run(table.REDUCE_SCATTER, group, x, out, async_op, parameters)
