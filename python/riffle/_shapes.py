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
    if not -len(shape) <= dim < len(shape):
        return shape
    extents = [*shape]
    extents[dim] = extent
    return tuple(extents)


def same(_: Group, shape: Shape, *__: Any) -> Shape:
    return shape


def part(group: Group, shape: Shape, sharding: Sharding | None, dim: int) -> Shape:
    if sharding is None:
        return resized(shape, dim, shape[dim] // group.size) if _has_axis(shape, dim) else shape
    fits = sharding.ranks() == group.size
    return resized(shape, dim, sharding.local_size(group.rank)) if fits else shape


def whole(group: Group, shape: Shape, sharding: Sharding | None, dim: int) -> Shape:
    if sharding is None:
        return resized(shape, dim, shape[dim] * group.size) if _has_axis(shape, dim) else shape
    return resized(shape, dim, sharding.length())


def swapped(
    group: Group,
    shape: Shape,
    split: Sharding | None,
    concat: Sharding | None,
    split_dim: int,
    concat_dim: int,
) -> Shape:
    """Equal parts that are cut and joined on one axis give the shape back, or else an error."""
    if split is None and split_dim == concat_dim:
        return shape
    return whole(group, part(group, shape, split, split_dim), concat, concat_dim)


def regridded(group: Group, shape: Shape, before: Grid | None, after: Grid | None) -> Shape:
    """None stands for the whole array."""
    grid = after if before is None else before
    assert grid is not None
    if after is not None and after.ranks() != group.size and not after._box_axis(0):
        return shape
    first = 0 if before is None else len(before._box_axis(0))
    end = first + grid._leading_axes()
    leading, trailing = shape[first:end], shape[end + grid.axes() :]
    if after is None:
        return (*leading, *grid.whole_extents(), *trailing)
    return (*after._box_axis(group.rank), *leading, *after.local_extents(group.rank), *trailing)
