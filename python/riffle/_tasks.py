"""Calls that are under way."""

from __future__ import annotations

from typing import Any, Protocol

from ._arrays import Arrays, as_list, is_tensor
from ._modes import is_compiling, is_transformed, outside_the_graph


class Pending(Protocol):
    def test(self) -> bool: ...
    def wait(self) -> None: ...


class Task:
    """A call that is under way. It keeps its arrays alive; leave their elements alone meanwhile.

    Peers can finish without any further call from its owner. Dropping it waits.
    """

    def __init__(
        self, pending: Pending | None, result: Any, reads: Arrays = None, writes: Arrays = None
    ) -> None:
        # It is dropped, and so waited for, before the memory is let go.
        self._pending = pending
        self._result = result
        self._memory = None
        tensors = [[x for x in as_list(arrays) if is_tensor(x)] for arrays in (reads, writes)]
        if any(tensors) and not is_compiling() and not is_transformed():
            from ._torch.tensors import HeldMemory

            self._memory = HeldMemory(*tensors)

    def test(self) -> bool:
        """Whether the call is done. It does not wait for peers."""
        if self._pending is not None and is_compiling():
            return bool(outside_the_graph(self.test))
        is_done = self._pending is None or self._pending.test()
        if is_done:
            self.wait()
        return is_done

    def wait(self) -> Any:
        """Returns the result, once it can be used: on a GPU, by work on the current stream."""
        if self._pending is not None:
            if is_compiling():
                return outside_the_graph(self.wait)
            self._pending.wait()
        if self._memory is not None:
            self._memory.require_unmoved()
            self._memory = None
        return self._result
