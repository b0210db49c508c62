"""The kinds of array that calls take, and making results of the same kind."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from ._core import advise_huge_pages

#: A NumPy array, a PyTorch tensor, or anything else with DLPack.
Array: TypeAlias = Any
#: One array, or a list or a tuple of them.
Arrays: TypeAlias = Any
Shape: TypeAlias = tuple[int, ...]


def is_tensor(x: object) -> bool:
    """Whether it is PyTorch's. A program that has one has imported PyTorch itself."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(x, torch.Tensor)


def as_list(x: Arrays) -> list[Array]:
    return [] if x is None else list(x) if isinstance(x, (list, tuple)) else [x]


def shaped_as(x: Arrays, arrays: Sequence[Array]) -> Arrays:
    """A list if `x` is a list or a tuple, and else the one array."""
    return list(arrays) if isinstance(x, (list, tuple)) else arrays[0]


def needs_gradients(arrays: Sequence[Array]) -> bool:
    return (
        any(is_tensor(x) and x.requires_grad for x in arrays)
        and sys.modules["torch"].is_grad_enabled()
    )


def readable(x: Array) -> Array:
    """An array that has a shape and can make others like it, on the same memory."""
    if is_tensor(x) or hasattr(x, "__array_namespace__") or isinstance(x, np.ndarray):
        return x
    return np.from_dlpack(x)


def allocate(like: Array, shape: Shape, zeroed: bool) -> Array:
    """A row-major array with the kind, the type and the device of `like`."""
    if is_tensor(like):
        result = like.new_empty(shape)
        if result.is_cpu and not result.is_sparse:  # NumPy does this by itself.
            advise_huge_pages(result.data_ptr(), result.nbytes)
        return result.zero_() if zeroed else result
    if isinstance(like, np.ndarray):
        return np.zeros(shape, like.dtype) if zeroed else np.empty(shape, like.dtype)
    space = like.__array_namespace__()
    return (space.zeros if zeroed else space.empty)(shape, dtype=like.dtype, device=like.device)


def fill_with_extreme(x: Array, greatest: bool) -> None:
    """Sets every element to the greatest value of its type, or to the least."""
    kind = str(x.dtype).rpartition(".")[2]
    if kind == "bool":
        x[...] = greatest
    elif "int" in kind:
        x[...] = np.iinfo(kind).max if greatest else np.iinfo(kind).min
    else:
        x[...] = np.inf if greatest else -np.inf
