"""The shapes of results.

One that cannot be worked out is left as it is, so that the C++ call says what is wrong.
"""

from __future__ import annotations

from typing import Any

from ._arrays import Shape
from ._core import Grid, Group, Sharding


def _has_axis(shape: Shape, dim: int) -> bool:
    return -len(shape) <= dim < len(shape)


def resized(shape: Shape, dim: int, extent: int) -> Shape:
    if not _has_axis(shape, dim):
        return shape
    dim %= len(shape)
    return (*shape[:dim], extent, *shape[dim + 1 :])


def same(_: Group, shape: Shape, *__: Any) -> Shape:
    return shape


def joined(group: Group, shape: Shape, dim: int) -> Shape:
    return resized(shape, dim, shape[dim] * group.size) if _has_axis(shape, dim) else shape


def cut(group: Group, shape: Shape, dim: int) -> Shape:
    return resized(shape, dim, shape[dim] // group.size) if _has_axis(shape, dim) else shape


def part(group: Group, shape: Shape, sharding: Sharding, dim: int) -> Shape:
    fits = sharding.ranks() == group.size
    return resized(shape, dim, sharding.local_size(group.rank)) if fits else shape


def whole(shape: Shape, sharding: Sharding, dim: int) -> Shape:
    return resized(shape, dim, sharding.length())


def field(group: Group, shape: Shape, grid: Grid) -> Shape:
    fits = grid.ranks() == group.size
    return (*grid.local_extents(group.rank), *shape[grid.axes() :]) if fits else shape


def whole_field(shape: Shape, grid: Grid) -> Shape:
    return (*grid.extents(), *shape[grid.axes() :])
