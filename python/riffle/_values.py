"""Comparing, copying and pickling the classes of `_core`.

Users store these pickles, so they name only public constructors, and `restore_group`.
"""

from __future__ import annotations

import uuid
import weakref
from operator import methodcaller
from typing import Any, NoReturn

from . import _launch
from ._core import Box, Domain, Grid, Group, Remainder, Route, Sharding, Shared

#: A constructor's name, and its arguments.
Recipe = tuple[Any, ...]


def _sharding_from(recipe: Recipe) -> Sharding:
    call, arguments = _reduced_sharding(recipe)
    sharding: Sharding = call(*arguments)
    return sharding


def _reduced_sharding(recipe: Recipe) -> tuple[Any, ...]:
    name, first, *others = recipe
    first = _sharding_from(first) if name == "nested" else first
    return methodcaller(name, first, *others), (Sharding,)


class _Steps:
    """Is unpickled as the result of calling those methods in turn, starting from a class."""

    def __init__(self, start: type, steps: tuple[Recipe, ...]) -> None:
        self.start, self.steps = start, steps

    def __reduce__(self) -> tuple[Any, ...]:
        *earlier, last = self.steps
        return methodcaller(*last), (_Steps(self.start, tuple(earlier)) if earlier else self.start,)


def _box_arguments(box: Box) -> tuple[Any, ...]:
    return tuple(box.begin), tuple(box.end)


def _domain_arguments(domain: Domain) -> tuple[Any, ...]:
    if edges := domain.edges():
        return domain.grid(), tuple(map(tuple, edges))
    return domain.grid(), tuple(domain.low()), tuple(domain.high())


def _reduced_domain(domain: Domain) -> tuple[Any, ...]:
    if any(tilt := domain.tilt()):
        return methodcaller("tilted", tuple(tilt)), (domain.tilted([0] * len(tilt)),)
    arguments = _domain_arguments(domain)
    if domain.edges():
        return methodcaller("from_edges", *arguments), (Domain,)
    return Domain, arguments


_pickled_groups: weakref.WeakValueDictionary[str, Group] = weakref.WeakValueDictionary()


def _reduced_group(group: Group) -> tuple[Any, ...]:
    token = vars(group).setdefault("_token", uuid.uuid4().hex)
    _pickled_groups[token] = group
    world = _launch.running_world()
    return restore_group, (token, world is not None and group._is_same(world))


def restore_group(token: str, was_world: bool) -> Group:
    """It cannot wait for other ranks, so a group that does not exist here becomes an empty one."""
    world = _launch.running_world() if was_world else None
    return _pickled_groups.get(token) or world or Group._empty()


def _refuse_route(_: Route) -> NoReturn:
    raise TypeError(
        "riffle: a Route cannot be pickled, since it belongs to its ranks; build it again"
    )


def _add_methods(cls: type, **methods: Any) -> None:
    """None of these classes can be changed, so a copy of an object is that object."""
    cls.__module__ = "riffle"
    methods |= {"__copy__": lambda self: self, "__deepcopy__": lambda self, memo: self}
    for name, method in methods.items():
        setattr(cls, name, method)


def _make_value(cls: type, identity: Any, reduced: Any) -> None:
    _add_methods(
        cls,
        __eq__=lambda a, b: identity(a) == identity(b) if isinstance(b, cls) else NotImplemented,
        __hash__=lambda self: hash(identity(self)),
        __reduce__=reduced,
    )


Remainder.__module__ = Shared.__module__ = "riffle"
_make_value(Sharding, Sharding._recipe, lambda self: _reduced_sharding(self._recipe()))
_make_value(
    Grid,
    lambda self: self._recipes(False),
    lambda self: _Steps(Grid, self._recipes(True)).__reduce__(),
)
_make_value(Box, _box_arguments, lambda self: (Box, _box_arguments(self)))
_make_value(Domain, lambda self: (*_domain_arguments(self), *self.tilt()), _reduced_domain)
_add_methods(Group, __reduce__=_reduced_group)
_add_methods(Route, __reduce__=_refuse_route)
