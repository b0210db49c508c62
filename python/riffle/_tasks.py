"""Calls that are under way, and calls that have been prepared."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from . import _core
from ._core import Group


class Task:
    """A call that is under way. It keeps its arrays alive; leave their elements alone meanwhile.

    Peers can finish without any further call from its owner. Dropping it waits.
    """

    def __init__(self, pending: _core.Task, finish: Callable[[], Any]) -> None:
        self._pending = pending
        self._finish: Callable[[], Any] | None = finish
        self._result: Any = None

    def test(self) -> bool:
        """Whether the call is done. It does not wait for peers."""
        is_done = self._pending.test()
        if is_done:
            self.wait()
        return is_done

    def wait(self) -> Any:
        """Blocks until the call is done, and returns its result."""
        self._pending.wait()
        if self._finish is not None:
            self._result, self._finish = self._finish(), None
        return self._result


class Prepared:
    """Calls that have been checked and planned once. Each run moves what their arrays hold then."""

    def __init__(self, calls: _core.Prepared, result: Any) -> None:
        self._calls = calls
        self._result = result

    def run(self) -> Any:
        """Blocks until the calls are done, and returns what the body returned."""
        self._calls.run()
        return self._result

    def start(self) -> Task:
        """Returns a task, whose `wait()` gives what the body returned."""
        return Task(self._calls.start(), lambda: self._result)


class _Recording(threading.local):
    is_on = False


recording = _Recording()


def prepare(group: Group, body: Callable[[Group], Any]) -> Prepared:
    """Calls `body(group)` once, and records the operations that it makes. Nothing moves.

    The arrays that those return are made now, and each run fills them. The operations must be
    independent of each other, and autograd does not follow them.
    """
    results = []

    def record(recorder: Group) -> None:
        recording.is_on = True
        try:
            results.append(body(recorder))
        finally:
            recording.is_on = False

    return Prepared(_core.prepare(group, record), results[0])
