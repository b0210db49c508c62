"""Who holds an array's memory, which C++ learns from its Views and Python must work out."""

from __future__ import annotations

import sys
import weakref
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np

from . import _core
from ._arrays import Array, is_tensor
from ._errors import refusal
from ._private_torch import base_of, holders_of_storage, holders_of_tensor, use_counts


def _root_of(x: Array) -> Array:
    """The array that it is a view of, or itself."""
    if is_tensor(x):
        return base_of(x)
    while hasattr(getattr(x, "base", None), "__dlpack__"):
        x = x.base
    return x


def _when_freed(x: object, function: Callable[[Any], None], argument: object) -> None:
    finalizer: Any = weakref.finalize(x, function, argument)
    finalizer.atexit = False


#: By the id of an array or a storage, the addresses of its fields that have migrated.
_migrated: dict[int, set[int]] = {}


def forget_migration_when_freed(field: Array) -> None:
    """The library knows a field by its address, which Python soon gives to another array."""
    if is_tensor(field):
        memory, address = field.untyped_storage(), field.data_ptr()
    else:
        interface = (
            "__array_interface__" if isinstance(field, np.ndarray) else "__cuda_array_interface__"
        )
        if not hasattr(field, interface):
            return
        memory, address = _root_of(field), getattr(field, interface)["data"][0]
    if id(memory) not in _migrated:
        _when_freed(memory, _forget, id(memory))
    _migrated.setdefault(id(memory), set()).add(address)


def _forget(memory: int) -> None:
    for address in _migrated.pop(memory):
        _core.forget_migration_of(address)


def _items_of(x: object) -> Iterable[Any]:
    return x.values() if isinstance(x, dict) else x if isinstance(x, (list, tuple)) else ()


def _all_within(x: object) -> Iterator[Any]:
    yield x
    for item in _items_of(x):
        yield from _all_within(item)


@cache
def _references_of_a_view() -> int:
    """Newer PyTorch has one reference to a tensor's object for all that hold the tensor in C++."""
    tensor = sys.modules["torch"].empty(1, device="cpu")
    before = sys.getrefcount(tensor)
    view = tensor.view(1)
    return sys.getrefcount(tensor) - before if base_of(view) is tensor else 1


def _memory_is_its_own(root: Array) -> bool:
    """If not, the program may well go on to use that memory through something else."""
    if is_tensor(root):
        return bool(root.untyped_storage().resizable())
    return getattr(root, "base", None) is None and getattr(
        getattr(root, "flags", None), "owndata", True
    )


class HeldArrays:
    """The arrays that a prepared body shares with the program.

    After `u = u + 1` the program has a new array, and a run would fill the old one, which nobody
    can see. That shows in the counts of references, once Riffle's own are taken off.
    """

    #: By the id of an array that is no view, all that hold it.
    _sharing: dict[int, weakref.WeakSet[HeldArrays]] = {}

    def __init__(self, references: list[tuple[Array, int]], result: Any) -> None:
        """`references` are all that a `Prepared` has to its arrays. It also has one to `result`."""
        self._own = Counter([id(result)])
        for x, count in references:
            self._own[id(x)] += count
        self._roots = {id(x): id(_root_of(x)) for x, _ in references}
        held = (*_all_within(result), *(y for x, _ in references for y in (x, _root_of(x))))
        self._objects = list(
            {id(x): x for x in held if _items_of(x) or hasattr(x, "__dlpack__")}.values()
        )
        self._own.update(map(id, self._objects))
        self._shared: set[int] = set()
        self._counts: list[int] = []
        self._storages = [
            x.untyped_storage() for x in self._objects if is_tensor(x) and base_of(x) is x
        ]
        self._use_counts = use_counts(self._storages) if self._storages else None
        for root in set(self._roots.values()):
            self._sharing.setdefault(root, weakref.WeakSet()).add(self)
        _when_freed(self, self._sweep, set(self._roots.values()))

    @classmethod
    def _sweep(cls, roots: set[int]) -> None:
        for root in roots:
            if not list(cls._sharing.get(root, ())):
                cls._sharing.pop(root, None)

    def forget_temporaries(self) -> None:
        """Once nothing but the `Prepared` is left of its making."""
        self._shared = self._seen_by_program() & set(self._roots.values())

    def require_shared(self, call: str) -> None:
        if not self._shared:
            return
        counts = list(map(sys.getrefcount, self._objects))
        if self._use_counts is not None:
            counts += self._use_counts()
        if counts == self._counts:
            return
        lost = self._shared - self._seen_by_program()
        for x in self._objects:
            if id(x) in lost and _memory_is_its_own(x):
                raise refusal(
                    call,
                    f"an array of shape {list(x.shape)} has been reassigned or dropped since it "
                    "was prepared, as by u = u + 1, and only Riffle still holds it. Change it in "
                    "place, or prepare the call again",
                )
        self._counts = counts

    def _seen_by_program(self) -> set[int]:
        """The ids of the arrays that are no views, and that the program can still get at."""
        holders = {other for root in self._roots.values() for other in self._sharing[root]}
        objects = {id(x): x for holder in holders for x in holder._objects}
        outside = {key: sys.getrefcount(objects[key]) - 2 for key in objects}
        inside = sum((holder._own for holder in holders), Counter[int]())
        roots = {key: id(_root_of(x)) for key, x in objects.items()}
        views = Counter(root for key, root in roots.items() if root != key)
        seen = []
        for key, x in objects.items():
            inside.update(map(id, _items_of(x)))
            if not is_tensor(x):
                inside[key] += views[key]
                continue
            in_torch = holders_of_tensor(x)
            inside[key] += _references_of_a_view() if in_torch > 0 else 0
            is_root = roots[key] == key
            if in_torch > views[key] or (
                is_root and holders_of_storage(x.untyped_storage()) > 1 + views[key]
            ):
                seen.append(x)
        seen += [x for key, x in objects.items() if outside[key] > inside[key]]
        return {roots[id(x)] for outer in seen for x in _all_within(outer) if id(x) in roots}
