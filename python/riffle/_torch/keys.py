"""Tensors that stand for Python objects, since only tensors and numbers pass through a graph."""

from __future__ import annotations

import itertools
import secrets
import weakref
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._errors import refusal


class _Memory(np.ndarray[Any, Any]):
    """The memory of a key, which keeps the object alive for as long as any tensor uses it."""

    target: Any


# A WeakValueDictionary would run Python code as a key dies, and so swallow its target's error.
_alive: dict[int, weakref.ref[_Memory]] = {}
# A key from another process then finds nothing here.
_numbers = itertools.count(secrets.randbits(62))


def key_for(target: object) -> Tensor:
    number = next(_numbers)
    memory = np.array([number], np.int64).view(_Memory)
    _alive[number] = weakref.ref(memory, partial(_alive.pop, number))
    memory.target = target
    return torch.from_numpy(memory)


def argument_for(target: object) -> Tensor:
    """A key that graphs take, and so never reuse as a buffer. Its attribute is quicker to read."""
    key = key_for(target)
    key.number = key.item()  # type: ignore[attr-defined]
    return key


def target_of(call: str, key: Tensor) -> Any:
    reference = _alive.get(getattr(key, "number", None) or key.tolist()[0])
    memory = None if reference is None else reference()
    if memory is None:
        raise refusal(
            call,
            "a compiled graph refers to a group, a route or a call that no longer exists. It "
            "cannot be saved for another process, nor have its saved tensors copied",
        )
    return memory.target
