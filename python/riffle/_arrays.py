"""The kinds of array that calls take, and making results of the same kind."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from ._core import advise_huge_pages
from ._errors import refusal
from ._launch_order import in_order_with_torch
from ._private_torch import raw_stream_getter

#: A NumPy array, a PyTorch tensor, or anything else with DLPack.
Array: TypeAlias = Any
#: One array, or a list or a tuple of them.
Arrays: TypeAlias = Any
Shape: TypeAlias = tuple[int, ...]


class New:
    """A result that the program has not seen yet, and that may be written even if it is JAX's."""

    def __init__(self, array: Array) -> None:
        self.array = array


def is_tensor(x: object) -> bool:
    """Whether it is PyTorch's. A program that has one has imported PyTorch itself."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(x, torch.Tensor)


def _is_cupy(x: object) -> bool:
    cupy = sys.modules.get("cupy")
    return cupy is not None and isinstance(x, cupy.ndarray)


def as_list(x: Arrays) -> list[Array]:
    return [] if x is None else list(x) if isinstance(x, (list, tuple)) else [x]


def shaped_as(x: Arrays, arrays: Sequence[Array]) -> Arrays:
    """A list if `x` is a list or a tuple, and else the one array."""
    results = [array.array if isinstance(array, New) else array for array in arrays]
    return results if isinstance(x, (list, tuple)) else results[0]


def as_models(name: str, x: Arrays) -> list[Array]:
    """Arrays that have a shape, and that `allocate` can make others like."""
    if x is None:
        raise refusal(name, "it needs out=, or an array that shows the result's type and shape")
    return [_as_model(name, i, array) for i, array in enumerate(as_list(x))]


def _as_model(name: str, place: int, x: Array) -> Array:
    if is_tensor(x) or isinstance(x, np.ndarray) or _is_cupy(x):
        return x
    if not hasattr(x, "__dlpack__"):
        raise refusal(
            name,
            f"input {place} is of type {type(x).__name__}, and not a NumPy array, a PyTorch tensor "
            "or anything else with DLPack",
        )
    try:
        if hasattr(x, "__array_namespace__") and hasattr(x, "device"):
            return x
        return np.from_dlpack(x)
    except (AttributeError, BufferError, RuntimeError, TypeError) as error:
        raise refusal(
            name,
            f"it cannot make a result like input {place}, which is of type "
            f"{type(x).__name__}: {error}",
        ) from error


def new_tensor(shape: Shape, dtype: Any, device: Any) -> Array:
    return with_huge_pages(sys.modules["torch"].empty(shape, dtype=dtype, device=device))


def with_huge_pages(tensor: Array) -> Array:
    """NumPy asks for them by itself."""
    if tensor.numel() * tensor.element_size() >= 2**21 and tensor.is_cpu:
        advise_huge_pages(tensor.data_ptr(), tensor.nbytes)
    return tensor


def holds_its_elements(tensor: Array) -> bool:
    """False for a subclass that handles PyTorch's operators itself, as a wrapper does."""
    plain = sys.modules["torch"].Tensor
    return type(tensor).__torch_dispatch__ is plain.__torch_dispatch__


def allocate(like: Array, shape: Shape) -> Array:
    """A row-major array with the kind, the type and the device of `like`."""
    if is_tensor(like):
        is_plain = holds_its_elements(like) and like.layout is sys.modules["torch"].strided
        # `new_empty` keeps a subclass, but would read a lazy tensor, whose memory may be gone.
        if is_plain and not (like.is_conj() or like.is_neg()):
            return with_huge_pages(like.new_empty(shape))
        return new_tensor(shape, like.dtype, like.device)
    if isinstance(like, np.ndarray):
        return np.empty(shape, like.dtype)
    if _is_cupy(like):
        with like.device:
            return sys.modules["cupy"].empty(shape, like.dtype)
    return New(like.__array_namespace__().empty(shape, dtype=like.dtype, device=like.device))


def fill(x: Array, value: float) -> None:
    """Sets every element to 0, or with an infinity to the greatest or least value of its type."""
    array = x.array if isinstance(x, New) else x
    kind = str(array.dtype).rpartition(".")[2] if value else ""
    if kind == "bool":
        value = value > 0
    elif kind.startswith(("int", "uint")):
        value = np.iinfo(kind).max if value > 0 else np.iinfo(kind).min
    if isinstance(x, New):
        x.array = array.__array_namespace__().full_like(array, value, device=array.device)
    elif value != 0:
        x[...] = value
    elif is_tensor(x):
        x.zero_()
    else:
        x[...] = np.zeros((), x.dtype) if isinstance(x, np.ndarray) else 0


def stream_getter(x: Array, device: int) -> Callable[[], int] | None:
    """What gives the current stream of the array's library on that GPU, if it has one.

    It is the same function for all arrays of a library.
    """
    return _getter("torch" if is_tensor(x) else "cupy" if _is_cupy(x) else "", device)


@cache
def _getter(library: str, device: int) -> Callable[[], int] | None:
    if library == "torch":
        return in_order_with_torch(raw_stream_getter(device), device)
    if library == "cupy":
        return lambda: int(sys.modules["cupy"].cuda.get_current_stream(device).ptr)
    return None


def free_cached_memory() -> None:
    """Gives the GPU back the memory that PyTorch and CuPy keep and are not using."""
    if "torch" in sys.modules:
        sys.modules["torch"].cuda.empty_cache()
    if "cupy" in sys.modules:
        sys.modules["cupy"].get_default_memory_pool().free_all_blocks()
