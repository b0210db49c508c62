"""Calls that are under way."""

from __future__ import annotations

import dis
import sys
from collections.abc import Callable
from functools import cache, lru_cache
from importlib import import_module
from types import CodeType
from typing import Any, Protocol

from ._arrays import Arrays, as_list, is_tensor
from ._private_torch import is_transformed
from ._tracing import is_compiling, outside_the_graph


def is_reraising() -> bool:
    """Whether the caller is only dropping values before it raises an exception again.

    From Python 3.12 on, that is how a comprehension drops its unfinished list, and nothing but the
    instructions shows it.
    """
    try:
        caller = sys._getframe(1)
    except ValueError:
        return False
    return _leads_to_reraise(caller.f_code, caller.f_lasti)


@lru_cache
def _leads_to_reraise(code: CodeType, offset: int) -> bool:
    cleaning = ("POP_", "SWAP", "COPY", "STORE_FAST", "EXTENDED_ARG")
    names = (step.opname for step in dis.get_instructions(code) if step.offset >= offset)
    others = (name for name in names if "JUMP" in name or not name.startswith(cleaning))
    return next(others, "") == "RERAISE"


@cache
def _pins() -> Any:
    return import_module("._torch.pins", __package__)


class Pending(Protocol):
    def test(self) -> bool: ...
    def wait(self) -> None: ...


class Task:
    """A call that is under way. It keeps its arrays alive; leave their elements alone meanwhile.

    Peers can finish without any further call from its owner. Dropping it waits.
    """

    def __init__(
        self,
        pending: Pending | None,
        result: Any,
        reads: Arrays = None,
        writes: Arrays = None,
        finish: Callable[[Any], Any] | None = None,
    ) -> None:
        """`finish` gives what the first `wait` returns in place of the result."""
        # It is dropped, and so waited for, before the memory is let go.
        self._pending = pending
        self._result = result
        self._memory = None
        self._finish = finish
        if "torch" not in sys.modules or (reads is None and writes is None):
            return
        read, written = [*filter(is_tensor, as_list(reads))], [*filter(is_tensor, as_list(writes))]
        if (read or written) and not is_compiling() and not is_transformed():
            self._memory = _pins().HeldMemory(read, written)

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
        if self._finish is not None:
            self._result, self._finish = self._finish(self._result), None
        return self._result
