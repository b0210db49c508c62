"""What every operation does around its C++ call: making the result, and telling autograd."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ._arrays import Array, Arrays, Shape, allocate, as_list, needs_gradients, readable, shaped_as
from ._core import InvalidArgument
from ._tasks import Task, recording


@dataclass(frozen=True)
class Operation:
    """A function of `_core`, which takes (group, inputs, outputs, is_async, *parameters)."""

    call: Callable[..., Any]
    #: From (group, an input's shape, *parameters), that of its result, or None on a rank that gets
    #: none. An operation that works in place has no such function.
    shape: Callable[..., Shape | None] | None = None
    #: From (group, *parameters), whether a result has elements that the call may not write.
    has_gaps: Callable[..., bool] = lambda *_: False

    @property
    def name(self) -> str:
        return self.call.__name__


def run(
    op: Operation,
    group: Any,
    x: Arrays,
    out: Arrays,
    async_op: bool,
    parameters: tuple[Any, ...],
    *,
    like: Arrays = None,
    adjoint: str | None = None,
) -> Any:
    """Makes a call. Without `out`, its results are made like `like`, or else like the inputs."""
    if out is not None:
        pending = op.call(group, x, out, async_op, *parameters)
        return Task(pending, lambda: out) if async_op else out

    models = x if like is None else like
    results = [_result(op, group, model, parameters) for model in _arrays_in(op, models)]
    has_results = all(result is not None for result in results)
    outputs = results if has_results else None
    sources = as_list(models if x is None else x)
    if recording.is_on or not needs_gradients(sources):
        pending = op.call(group, x, outputs, async_op, *parameters)
    else:
        from ._autograd import record

        pending, results = record(op, adjoint, group, sources, outputs, async_op, parameters)
        has_results = True
    result = shaped_as(models, results) if has_results else None
    return Task(pending, lambda: result) if async_op else result


def run_in_place(
    op: Operation, group: Any, fields: Arrays, async_op: bool, parameters: tuple[Any, ...]
) -> Any:
    arrays = as_list(fields)
    if recording.is_on or not needs_gradients(arrays):
        pending = op.call(group, None, fields, async_op, *parameters)
        return Task(pending, lambda: fields) if async_op else fields

    from ._autograd import record_in_place

    pending, write_back = record_in_place(op, group, arrays, async_op, parameters)
    if async_op:
        return Task(pending, lambda: shaped_as(fields, write_back()))
    return shaped_as(fields, write_back())


def _arrays_in(op: Operation, x: Arrays) -> list[Array]:
    if x is None:
        raise InvalidArgument(
            f"riffle: {op.name} needs out=, or an array that shows the result's type and shape"
        )
    arrays = as_list(x)
    for i, array in enumerate(arrays):
        if not hasattr(array, "__dlpack__"):
            raise InvalidArgument(
                f"riffle: input {i} of {op.name} is of type {type(array).__name__}, and not a "
                "NumPy array, a PyTorch tensor or anything else with DLPack"
            )
    return [readable(array) for array in arrays]


def _result(op: Operation, group: Any, model: Array, parameters: tuple[Any, ...]) -> Array:
    assert op.shape is not None
    shape = op.shape(group, tuple(model.shape), *parameters)
    return None if shape is None else allocate(model, shape, op.has_gaps(group, *parameters))
