"""Calls that have been prepared."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import _core
from ._arrays import is_tensor
from ._core import Group
from ._groups import as_group
from ._holders import HeldArrays
from ._modes import recording
from ._tasks import Task
from ._tracing import is_compiling, outside_the_graph, tracer


class Prepared:
    """Calls that have been checked and planned once. Each run moves what their arrays hold then."""

    def __init__(self, calls: _core.Prepared, result: Any) -> None:
        self._calls = calls
        self._result = result
        tensors: list[tuple[Any, bool]] = [
            (x, is_written) for x, is_written, _ in calls.arrays() if is_tensor(x)
        ]
        self._writes = list({id(x): x for x, is_written in tensors if is_written}.values())
        written = set(map(id, self._writes))
        self._reads = list({id(x): x for x, _ in tensors if id(x) not in written}.values())
        self._key = None
        if tensors:
            from ._torch.keys import key_for

            self._key = key_for((calls, self._reads, self._writes))
        references = [(x, count) for x, _, count in calls.arrays()]
        self._held = HeldArrays(references + [(x, 1) for x in self._reads + self._writes], result)

    def run(self) -> Any:
        """Makes the calls, and returns what the body returned. A CUDA graph can capture it."""
        if not is_compiling():
            self._held.require_shared("Prepared.run")
            self._calls.run()
        elif self._key is None:
            outside_the_graph(self.run)
        else:
            tracer("Prepared.run").run_prepared(self._key, self._reads, self._writes)
        return self._result

    def start(self) -> Task:
        """Returns a task, whose `wait()` gives what the body returned."""
        if is_compiling():
            task: Task = outside_the_graph(self.start)
            return task
        self._held.require_shared("Prepared.start")
        return Task(self._calls.start(), self._result, self._reads, self._writes)


def prepare(group: Group, body: Callable[[Group], Any]) -> Prepared:
    """Calls `body(group)` once, and records the operations that it makes. Nothing moves.

    The arrays that those return are made now, and each run fills them. The operations must be
    independent of each other, and autograd does not follow them.
    """
    if is_compiling():
        prepared: Prepared = outside_the_graph(prepare, group, body)
        return prepared
    results = []

    def record(recorder: Group) -> None:
        recording.is_on = True
        try:
            results.append(body(recorder))
        finally:
            recording.is_on = False

    calls = Prepared(_core.prepare(as_group("prepare", group), record), results.pop())
    calls._held.forget_temporaries()
    return calls
