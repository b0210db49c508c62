"""Refuses a call on the `out=` of a task that the same graph has yet to wait for.

A graph writes that output only at the wait, and works on copies until then, so the library cannot
see the overlap. These functions act while the compiler traces, and leave nothing in the graph.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._errors import refusal
from .._private_torch import is_fake

#: By the storage of a traced tensor, the offsets, shapes and strides of its pending outputs.
_claims: weakref.WeakKeyDictionary[Any, list[tuple[Any, ...]]] = weakref.WeakKeyDictionary()


def _while_tracing(function: Callable[[Tensor], None]) -> Callable[[list[Tensor]], None]:
    def for_each(tensors: list[Tensor]) -> None:
        for x in filter(is_fake, tensors):
            function(x)

    traced: Callable[[list[Tensor]], None] = torch.compiler.allow_in_graph(for_each)  # type: ignore[no-untyped-call]
    return traced


def _place_of(x: Tensor) -> tuple[Any, ...]:
    return x.storage_offset(), tuple(x.shape), x.stride()


def _overlap(a: tuple[Any, ...], b: tuple[Any, ...]) -> bool:
    """NumPy compares two arrays that lie at those places, and never reads them."""

    def array(offset: Any, shape: Any, strides: Any) -> Any:
        line = np.lib.stride_tricks.as_strided(origin, (int(offset) + 1,), (1,))[-1:]
        return np.lib.stride_tricks.as_strided(line, [*map(int, shape)], [*map(int, strides)])

    origin = np.empty(1, np.uint8)
    return bool(np.shares_memory(array(*a), array(*b)))


@_while_tracing
def claim(x: Tensor) -> None:
    _claims.setdefault(x.untyped_storage(), []).append(_place_of(x))


@_while_tracing
def release(x: Tensor) -> None:
    places = _claims.get(x.untyped_storage(), [])
    places[:] = [place for place in places if str(place) != str(_place_of(x))]


@_while_tracing
def require_unclaimed(x: Tensor) -> None:
    if any(_overlap(place, _place_of(x)) for place in _claims.get(x.untyped_storage(), [])):
        reason = "a tensor overlaps an output of a pending call; wait for that task first"
        raise refusal("compile", reason)
