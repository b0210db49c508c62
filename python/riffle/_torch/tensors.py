"""Tensors whose elements are not plainly in memory, or whose memory may be taken away."""

from __future__ import annotations

import weakref

import torch
from torch import Tensor, UntypedStorage

from .._arrays import holds_its_elements
from .._errors import refusal
from .._modes import has_tangent


def ordinary_tensor(x: Tensor, may_copy: bool) -> Tensor:
    """The tensor, or a copy, with its values in its storage. An error continues "input 0 ..."."""
    if torch.jit.is_tracing() or torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.PROXY):  # type: ignore[attr-defined, no-untyped-call]
        raise ValueError(
            "is being traced, and the trace would lack the call. Use torch.compile, and not "
            "torch.jit.trace, torch.export or make_fx"
        )
    if has_tangent(x):
        raise ValueError("has a tangent, which a call with out= or a prepared call cannot carry")
    if not holds_its_elements(x):
        kind = f"a {type(x).__name__}, which has no elements of its own"
    elif x._is_zerotensor():
        kind = "a zero tensor, which has no memory"
    elif (x.is_conj() or x.is_neg()) and _fits_its_storage(x):
        kind = "lazily conjugated or negated"
    else:
        return x
    if not may_copy:
        raise ValueError(f"is {kind}. It can be only an input of a call that is not prepared")
    try:
        with torch.no_grad():
            copy = x.clone()
    except (RuntimeError, AssertionError, TypeError) as error:
        raise ValueError(f"is {kind}, and cannot be copied into a plain tensor: {error}") from None
    # A wrapper that stands for one plain tensor gives that, and any other stays what it is.
    if not holds_its_elements(copy):
        raise ValueError(f"is {kind}; pass the plain tensor that it holds, as from to_local()")
    return copy


def _fits_its_storage(x: Tensor) -> bool:
    last = sum((n - 1) * stride for n, stride in zip(x.shape, x.stride(), strict=True))
    needed = (x.storage_offset() + last + 1) * x.element_size()
    return x.numel() == 0 or needed <= x.untyped_storage().nbytes()


class _Pin:
    """Takes over a storage's memory. The storage goes on using it, but can no longer free it."""

    def __init__(self, storage: UntypedStorage) -> None:
        self._storage = storage
        self._owner = storage[:]
        self._owner._swap_data_ptr_(storage)

    def __del__(self) -> None:
        if self._owner.data_ptr() == self._storage.data_ptr():
            self._owner._swap_data_ptr_(self._storage)


_pins: weakref.WeakValueDictionary[int, _Pin] = weakref.WeakValueDictionary()


def _pin(x: Tensor) -> _Pin | None:
    # A GPU's allocator knows its memory by its owner, so that must stay as it is.
    if not x.is_cpu or not holds_its_elements(x) or x.numel() == 0 or x._is_zerotensor():
        return None
    storage = x.untyped_storage()
    if storage.is_shared() or not hasattr(storage, "_swap_data_ptr_"):
        return None
    return _pins.get(id(storage)) or _pins.setdefault(id(storage), _Pin(storage))


class HeldMemory:
    """Keeps `resize_` and `share_memory_` from freeing memory that a pending call is using."""

    def __init__(self, reads: list[Tensor], writes: list[Tensor]) -> None:
        self._pins = [_pin(x) for x in (*reads, *writes)]
        self._places = [(x, x.data_ptr()) for x in writes]

    def require_unmoved(self) -> None:
        for i, (x, address) in enumerate(self._places):
            if x.data_ptr() != address:
                raise refusal(
                    "Task.wait",
                    f"output {i} has moved while its task was pending, as by share_memory_() or "
                    ".data =, and so lacks the result",
                )
