"""What the package adds to the calls that `_core` binds: PyTorch's groups, and choices by name."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from functools import wraps
from typing import Any, cast

from . import _core
from ._choices import chosen
from ._core import Domain, Grid, Group, Remainder, Route, Sharding, Shared
from ._groups import Function, collective, on_group
from ._tracing import is_compiling, outside_the_graph


def _untraced(native: Function) -> Function:
    def call(*arguments: Any, **options: Any) -> Any:
        if is_compiling():
            return outside_the_graph(native, *arguments, **options)
        return native(*arguments, **options)

    call.__name__, call.__doc__ = native.__name__, native.__doc__
    return cast(Function, call)


def _building(name: str, native: Function) -> Function:
    return on_group(_untraced(native), name, True, None)


def _choosing(cls: type, name: str, option: str, kind: type[Enum]) -> Callable[..., Any]:
    """The method, whose last parameter may be the name of a value of `kind`."""
    method, call = getattr(cls, name), f"{cls.__name__}.{name}"

    @wraps(method)
    def by_name(*arguments: Any, **options: Any) -> Any:
        if option in options:
            options = {**options, option: chosen(call, kind, options[option])}
        elif arguments:
            arguments = (*arguments[:-1], chosen(call, kind, arguments[-1]))
        return method(*arguments, **options)

    return by_name


_BUILDERS: dict[type, str] = {
    Route: "by_splits by_destination by_pairs by_request by_ids balanced to_owners to_ghosts",
    Grid: "gathered",
    Domain: "gathered",
}
for _class, _names in _BUILDERS.items():
    for _name in _names.split():
        _builder = _building(f"{_class.__name__}.{_name}", getattr(_class, _name))
        setattr(_class, _name, staticmethod(_builder))

for _name in ("zigzag", "zigzag_documents"):
    setattr(Sharding, _name, staticmethod(_choosing(Sharding, _name, "remainder", Remainder)))
Grid.staggered = _choosing(Grid, "staggered", "shared", Shared)  # type: ignore[method-assign]

_native_ragged = Route.ragged


def _group_first(group: Group, route: Route, counts: Any) -> Route:
    return _native_ragged(route, group, counts)


_ragged = _building("Route.ragged", _group_first)
Route.ragged = wraps(_native_ragged)(  # type: ignore[method-assign]
    lambda self, group, counts: _ragged(group, self, counts)
)

any_outside = _building("any_outside", _core.any_outside)
all_gather_int32 = collective(_untraced(_core.all_gather_int32))
all_to_all_int32 = collective(_untraced(_core.all_to_all_int32))
