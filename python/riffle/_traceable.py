"""Lets `torch.compile` trace the queries of the classes of `_core`, which it cannot call.

While it traces, a query reads the object's `_facts`. Sizes are plain integers there, so one graph
serves routes and shardings of many sizes. Any other answer is a constant of the graph, which is
then compiled again for an object that differs.
"""

from __future__ import annotations

import operator
import pickle
from collections.abc import Callable
from typing import Any

from ._core import Domain, Grid, Group, Route, Sharding
from ._tracing import is_compiling, outside_the_graph

_SIZES: dict[type, tuple[str, ...]] = {
    Route: ("rows_in", "rows_out", "send_counts", "recv_counts"),
    Sharding: ("length",),
}
_PROPERTIES = ("rank", "size", "local_rank", "device")
_CONSTANTS: dict[type, tuple[str, ...]] = {
    Sharding: ("padding", "segments", "indices", "owner", "local_index", "local_cu_seqlens"),
    Grid: (
        "axes",
        "ranks",
        "extents",
        "halo",
        "is_periodic",
        "owner",
        "neighbours",
        "local_extents",
        "periodic",
        "with_halo",
        "with_depth",
        "staggered",
        "with_leading_axes",
        "along",
        "whole_extents",
        "_box_axis",
        "_leading_axes",
    ),
    Domain: ("grid", "low", "high", "edges", "periodic", "tilt"),
}
_CONSTRUCTORS: dict[type, tuple[str, ...]] = {
    Sharding: (
        "blocks",
        "from_sizes",
        "striped",
        "zigzag",
        "zigzag_documents",
        "at_markers",
        "from_segments",
        "nested",
    ),
    Grid: ("blocks", "compact"),
}


#: PyTorch 2.13 forgets the object of a method in C++ at which a graph breaks.
_UNTRACED: dict[type, tuple[str, ...]] = {
    Group: (
        "comm",
        "backend",
        "recent_calls",
        "buffer_bytes",
        "release_buffers",
        "split",
        "with_timeout",
        "checked",
    ),
    Route: ("ragged", "in_place", "in_domain"),
    Domain: ("tilted", "stretched"),
    Grid: ("box", "boxes", "interior"),
}


class Facts:
    """What a graph may read of a group, a route, a sharding, a grid or a domain."""

    def __init__(self, copy: Any, attributes: dict[str, Any]) -> None:
        from ._buckets import like_ids
        from ._torch.keys import argument_for

        self.ids_shape = None
        if ids := attributes.get("_ids"):
            self.ids_shape = ids[0]
            self.bucket_lists = [like_ids(ids, numbers) for numbers in copy._bucket_layout()]
        self.key = argument_for(copy)
        self.sizes = {name: getattr(copy, name)() for name in _SIZES.get(type(copy), ())}
        if isinstance(copy, Group):
            self.sizes = {name: getattr(copy, name) for name in _PROPERTIES}
        if isinstance(copy, Sharding):
            self.local_sizes = [copy.local_size(rank) for rank in range(copy.ranks())]
        if type(copy) in _CONSTANTS:
            self.pickled = pickle.dumps(copy)


def _either(native: Callable[..., Any], traced: Callable[..., Any]) -> Callable[..., Any]:
    def method(*arguments: Any, **options: Any) -> Any:
        return (traced if is_compiling() else native)(*arguments, **options)

    method.__doc__ = native.__doc__
    return method


def _size(name: str) -> Callable[..., Any]:
    return lambda self: self._facts.sizes[name]


def _fixed_size(name: str) -> Callable[..., Any]:
    return lambda self: operator.index(self._facts.sizes[name])


def _constant(native: Callable[..., Any], cls: type, name: str) -> Callable[..., Any]:
    def traced(*arguments: Any, **options: Any) -> Any:
        from ._torch.constants import answer

        return answer(native, cls.__name__, name, arguments, options)

    return traced


def _untraced(native: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments, **options: outside_the_graph(native, *arguments, **options)


def _local_size(self: Any, rank: int) -> Any:
    sizes = self._facts.local_sizes
    return sizes[rank] if 0 <= rank < len(sizes) else _native_local_size(self, rank)


def _replace(cls: type, name: str, traced: Callable[..., Any]) -> None:
    setattr(cls, name, _either(getattr(cls, name), traced))


_native_local_size = Sharding.local_size
_replace(Sharding, "local_size", _local_size)
_replace(Sharding, "ranks", lambda self: len(self._facts.local_sizes))
for _name in _PROPERTIES:
    _own = getattr(Group, _name)
    setattr(Group, _name, property(_either(_own.fget, _fixed_size(_name)), doc=_own.__doc__))
for _class in (Group, Route, Sharding, Grid, Domain):
    for _name in _UNTRACED.get(_class, ()):
        _replace(_class, _name, _untraced(getattr(_class, _name)))
    for _name in _SIZES.get(_class, ()):
        _replace(_class, _name, _size(_name))
    for _name in _CONSTANTS.get(_class, ()):
        _replace(_class, _name, _constant(getattr(_class, _name), _class, _name))
    for _name in _CONSTRUCTORS.get(_class, ()):
        _own = getattr(_class, _name)
        setattr(_class, _name, staticmethod(_either(_own, _constant(_own, _class, _name))))
