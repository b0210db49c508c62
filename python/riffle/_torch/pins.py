"""Keeps `resize_` and `share_memory_` from freeing memory that a pending call is using."""

from __future__ import annotations

import weakref

import torch
from torch import Tensor, UntypedStorage

from .. import _private_torch as private
from .._arrays import holds_its_elements
from .._errors import refusal


class _Pin:
    """Takes over a storage's memory. The storage goes on using it, but can no longer free it."""

    def __init__(self, storage: UntypedStorage) -> None:
        self._storage = storage
        self._owner = storage[:]
        private.swap_memory(self._owner, storage)

    def add(self, x: Tensor) -> None:
        pass

    def __del__(self) -> None:
        if self._owner.data_ptr() == self._storage.data_ptr():
            private.swap_memory(self._owner, self._storage)


class _Loan:
    """Where PyTorch cannot do that: moves tensors to a storage that only borrows the memory."""

    def __init__(self, storage: UntypedStorage) -> None:
        self._storage = storage
        self._borrower = storage[:]
        self._tensors: dict[int, Tensor] = {}
        _pins[id(self._borrower)] = self

    def add(self, x: Tensor) -> None:
        for tensor in (x, private.base_of(x)):
            self._tensors[id(tensor)] = tensor
            _move(tensor, self._storage, self._borrower)

    def __del__(self) -> None:
        if self._borrower.data_ptr() != self._storage.data_ptr():
            return
        for tensor in self._tensors.values():
            _move(tensor, self._borrower, self._storage)
        # A view that was made meanwhile still borrows. Like NumPy's, it fixes the storage's size.
        if private.holders_of_storage(self._borrower) > 0:
            torch.empty(0, dtype=torch.uint8, device="cpu").set_(self._storage).numpy()


def _move(x: Tensor, old: UntypedStorage, new: UntypedStorage) -> None:
    if x.is_inference() != torch.is_inference_mode_enabled():
        with torch.inference_mode(x.is_inference()):
            _move(x, old, new)
    elif x.untyped_storage() is old:
        x.data = x.new_empty(0).set_(new, x.storage_offset(), x.shape, x.stride())


_pins: weakref.WeakValueDictionary[int, _Pin | _Loan] = weakref.WeakValueDictionary()


def _pin(x: Tensor) -> _Pin | _Loan | None:
    # A GPU's allocator knows its memory by its owner, so that must stay as it is.
    if not x.is_cpu or not holds_its_elements(x) or x.numel() == 0 or private.is_zero_tensor(x):
        return None
    storage = x.untyped_storage()
    # The call has a copy of a tensor that is lazily conjugated or negated.
    if storage.is_shared() or x.is_conj() or x.is_neg():
        return None
    pin = _pins.get(id(storage))
    if pin is None:
        pin = _pins[id(storage)] = (_Pin if private.can_swap_memory() else _Loan)(storage)
    pin.add(x)
    return pin


class HeldMemory:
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
