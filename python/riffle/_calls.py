"""What every operation does around its C++ call: making the results, and telling PyTorch."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from sys import modules
from typing import Any

from ._arrays import Arrays, allocate, as_list, as_models, shaped_as
from ._core import key_of_call
from ._modes import is_followed, recording
from ._operation import Operation
from ._private_torch import is_checkpointing_selectively, is_transformed
from ._tasks import Task
from ._tracing import is_compiling, outside_the_graph, tracer


@cache
def _autograd() -> Any:
    """It imports PyTorch, and an import statement in each call would cost as much as a message."""
    return import_module("._torch.autograd", __package__)


@cache
def _single() -> Any:
    return import_module("._torch.single", __package__)


def run(
    op: Operation,
    group: Any,
    x: Arrays,
    out: Arrays,
    async_op: bool,
    parameters: tuple[Any, ...],
    like: Arrays = None,
) -> Any:
    """Makes a call. Without `out`, its results are made like `like`, or else like the inputs."""
    # This is `is_compiling`, without the cost of calling it.
    if "torch" in modules and modules["torch"].compiler.is_dynamo_compiling():
        compiled = tracer(op.name)
        if compiled.can_trace(x, out, like):
            return compiled.run(op, group, x, out, async_op, parameters, like)
        return outside_the_graph(run, op, group, x, out, async_op, parameters, like)

    if out is not None:
        pending = op.call(group, x, out, async_op, *parameters)
        return Task(pending, out, reads=x, writes=out) if async_op else out

    if like is None and (key := key_of_call(op, x, parameters)) and not recording.is_on:
        result = _single().run(key, op, group, x, async_op, parameters)
        if result is not None:
            return result

    form = x if like is None else like
    models = as_models(op.name, form)
    inputs = as_list(form if x is None else x)
    if is_followed(inputs):
        pending, results = _autograd().run(op, group, inputs, models, async_op, parameters)
        result = shaped_as(form, results)
        return Task(pending, result, reads=x, finish=_autograd().after_wait) if async_op else result
    if is_checkpointing_selectively() and not recording.is_on:
        pending, results = _autograd().run(op, group, inputs, models, async_op, parameters)
    else:
        results = list(map(allocate, models, op.result_shapes(group, models, parameters)))
        pending = op.into(group, as_list(x), results, *parameters, is_async=async_op)
    result = shaped_as(form, results) if op.has_results(group, *parameters) else None
    return Task(pending, result, reads=x) if async_op else result


def run_in_place(
    op: Operation, group: Any, fields: Arrays, async_op: bool, parameters: tuple[Any, ...]
) -> Any:
    if is_compiling():
        compiled = tracer(op.name)
        if compiled.can_trace(fields):
            return compiled.run_in_place(op, group, fields, async_op, parameters)
        return outside_the_graph(run_in_place, op, group, fields, async_op, parameters)

    arrays = as_list(fields)
    if is_followed(arrays) and (is_transformed() or not op.is_shift):
        pending, results = _autograd().run_in_place(op, group, arrays, async_op, parameters)
        result = shaped_as(fields, results)
    else:
        pending, result = op.call(group, None, fields, async_op, *parameters), fields
    return Task(pending, result, writes=fields) if async_op else result
