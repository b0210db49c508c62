"""Routes that group rows into buckets, and the weighted way back along them."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from . import _table as table
from ._arrays import Array, Arrays, as_list, is_tensor, shaped_as
from ._calls import run
from ._core import Combine, Group, Route, Sharding
from ._errors import refusal
from ._groups import on_group
from ._modes import is_followed, recording
from ._tracing import is_compiling, outside_the_graph, tracer


def _by_buckets(
    group: Group, buckets: Sharding, ids: Array, *, align: int = 1, capacity: int | None = None
) -> Any:
    """Each row goes to the bucket of each of its `ids`, which are `[rows]` or `[rows, k]`.

    -1 drops an entry. Rows arrive in order of bucket, and each bucket starts at a multiple of
    `align`. With `capacity`, that is `rows_out()`, and `torch.compile` traces this call.
    """
    if is_compiling():
        compiled = tracer("Route.by_buckets")
        if capacity is not None and compiled.can_trace(ids):
            return compiled.route_by_buckets(group, buckets, ids, align, capacity)
        return outside_the_graph(_by_buckets, group, buckets, ids, align=align, capacity=capacity)
    if isinstance(ids, (list, tuple)):
        ids = np.array(ids, dtype=None if len(ids) > 0 else np.int64)
    route: Any = Route._by_buckets(group, buckets, ids, align, capacity)
    route._ids = tuple(ids.shape), _library_of(ids), getattr(ids, "device", None)
    return route


def _library_of(x: Array) -> Any:
    if is_tensor(x):
        return sys.modules["torch"]
    if hasattr(x, "__array_namespace__"):
        return x.__array_namespace__()
    return sys.modules["cupy"] if type(x).__module__.startswith("cupy") else np


def like_ids(ids: Any, numbers: list[int]) -> Array:
    """An array of their kind, on their device, for which the host does not wait."""
    _, library, device = ids
    values = np.array(numbers, np.int64)
    if library.__name__ == "torch":
        return library.from_numpy(values).to(device, non_blocking=True)
    if library.__name__ == "cupy":
        with device:
            return library.asarray(values)
    return values if library is np else library.asarray(values, device=device)


def _bucket_list(route: Any, which: int) -> Array:
    if is_compiling():
        return route._facts.bucket_lists[which].clone()
    numbers = route._bucket_layout()[which]
    return like_ids(route._ids, numbers)


def _bucket_offsets(self: Route) -> Array:
    """Where each of this rank's buckets starts, and where the last one's padding ends."""
    return _bucket_list(self, 0)


def _bucket_counts(self: Route) -> Array:
    """The rows of each of this rank's buckets, without padding."""
    return _bucket_list(self, 1)


def as_route(route: Any) -> Any:
    """One that a graph has built stands for a real one, once the graph has run."""
    return route if type(route) is Route or is_compiling() else getattr(route, "built", route)


def exchange_back_weighted(
    group: Group, route: Any, x: Arrays, weights: Array, dim: int, out: Arrays, async_op: bool
) -> Any:
    """The weights first go to their entries' rows, so that a rank can sum its terms."""
    shape = route._facts.ids_shape if is_compiling() else getattr(route, "_ids", [None])[0]
    if shape is None:
        raise refusal("exchange_back", "only a route from Route.by_buckets takes weights")
    if tuple(getattr(weights, "shape", ())) != shape:
        raise refusal("exchange_back", f"weights must be an array of the ids' shape, {list(shape)}")
    if not is_compiling() and recording.is_on:
        parameters = (route, Combine.add, dim, weights)
        return run(table.EXCHANGE_BACK_WEIGHTED, group, x, out, async_op, parameters)
    scales = run(table.EXCHANGE_ENTRIES, group, weights.reshape(-1), None, False, (route,))
    if is_tensor(scales) and (is_compiling() or is_followed([scales, *as_list(x)])):
        from ._torch.scaling import scaled

        terms, scales = scaled(as_list(x), scales, dim)
        x = shaped_as(x, terms)
    if scales is None:
        return run(table.EXCHANGE_BACK, group, x, out, async_op, (route, Combine.add, dim))
    parameters = (route, Combine.add, dim, scales)
    return run(table.EXCHANGE_BACK_SCALED, group, x, out, async_op, parameters)


_building = on_group(_by_buckets, "Route.by_buckets", True, None)
Route.by_buckets = staticmethod(_building)  # type: ignore[method-assign]
Route.bucket_offsets = _bucket_offsets  # type: ignore[method-assign]
Route.bucket_counts = _bucket_counts  # type: ignore[method-assign]
