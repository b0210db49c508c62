"""What a call does while `torch.compile` traces it: it puts one of the operators in the graph."""

from __future__ import annotations

from enum import Enum
from typing import Any

import torch
from torch import Tensor

from .._arrays import Arrays, as_list, as_models, shaped_as
from .._errors import refusal
from .._modes import needs_derivatives
from .._operation import Operation
from .._private_torch import is_in_forward_mode, is_transformed
from .._tasks import Task
from .._tracing import outside_the_graph
from . import claims, operators
from .keys import target_of
from .moves import check_leaves, differentiable_places


@torch.compiler.assume_constant_result  # type: ignore[misc]
def _is_exporting_or_transformed() -> bool:
    """If it were traced, PyTorch 2.10 and 2.11 would take the first to be true."""
    return torch.compiler.is_exporting() or is_transformed()


def can_trace(*lists: Arrays) -> bool:
    """A custom operator would drop tangents without a word, and an exported one has no ranks."""
    if _is_exporting_or_transformed() or is_in_forward_mode():
        return False
    return all(isinstance(x, Tensor) for arrays in lists for x in as_list(arrays))


@torch.compiler.assume_constant_result  # type: ignore[misc]
def _word_for(choice: Enum) -> str:
    """If it were traced, each run would check all that Python consults for the name."""
    return f"{type(choice).__name__}.{choice.name}"


def _flattened(parameters: tuple[Any, ...]) -> tuple[str, list[Tensor], list[int]]:
    """A word for each parameter, the keys of those that are objects, and the integers."""
    kinds: list[str] = []
    keys: list[Tensor] = []
    integers: list[int] = []
    for x in parameters:
        if x is None:
            kinds.append("none")
        elif isinstance(x, Enum):
            kinds.append(_word_for(x))
        elif isinstance(x, tuple):
            kinds.append(str(len(x)))
            keys.extend(grid._facts.key for grid in x)
        elif isinstance(x, Tensor):
            kinds.append("tensor")
            keys.append(x)
        elif isinstance(x, int):
            kinds.append("int")
            integers.append(x)
        else:
            kinds.append("key")
            keys.append(x._facts.key)
    return " ".join(kinds), keys, integers


class _Started(Task):
    """A task that a graph has started. That graph may wait for it, or another, or plain code."""

    def __init__(self, ticket: Tensor, stand_ins: list[Tensor], form: Arrays, is_out: bool) -> None:
        super().__init__(None, None)
        self._ticket: Tensor | None = ticket
        self._stand_ins, self._form, self._is_out = stand_ins, form, is_out

    def test(self) -> bool:
        is_done = self._ticket is None or outside_the_graph(operators.is_done, self._ticket)
        if is_done:
            self.wait()
        return is_done

    def wait(self) -> Any:
        if self._ticket is not None:
            results = operators.wait(self._ticket, self._stand_ins)
            claims.release(as_list(self._form) if self._is_out else [])
            self._result, self._ticket = _returned(results, self._form, self._is_out), None
        return self._result


def _finish_on_drop(task: _Started) -> None:
    # The compiler also makes objects of the class that it never initialises.
    if getattr(task, "_is_out", False) and task._ticket is not None:
        task.wait()


_Started.__del__ = _finish_on_drop  # type: ignore[attr-defined]


def _write(x: Tensor, values: Tensor) -> None:
    # PyTorch 2.13 loses a write to an argument that is one float64, but not a write to its view.
    (x if x.ndim > 0 else x.unsqueeze(0)).copy_(values)


def _returned(results: list[Tensor], form: Arrays, is_out: bool) -> Any:
    if not is_out:
        return None if form is None else shaped_as(form, results)
    for x, result in zip(as_list(form), results, strict=True):
        _write(x, result)
    return form


def run(
    op: Operation,
    group: Any,
    x: Arrays,
    out: Arrays,
    is_async: bool,
    parameters: tuple[Any, ...],
    like: Arrays,
) -> Any:
    old = as_list(out)
    if out is None:
        form = x if like is None else like
        models, inputs = as_models(op.name, form), as_list(form if x is None else x)
        shapes = op.result_shapes(group, models, parameters)
    else:
        form, models, inputs, shapes = out, old, as_list(x), [tuple(t.shape) for t in old]
    places: tuple[list[int], list[int]] = [], []
    if any(needs_derivatives(t) for t in inputs + old):
        if out is not None:
            raise refusal(
                op.name,
                "a tensor requires gradients, which a call with out= cannot record. Detach it, or "
                "use torch.no_grad()",
            )
        places = differentiable_places(op, inputs, models)
    elif out is None and not op.has_results(group, *parameters):
        form = None
    claims.require_unclaimed(inputs + old)
    templates = [operators.template(*pair) for pair in zip(models, shapes, strict=True)]
    ticket, *results = operators.call(
        op.name,
        *_flattened((group, *parameters)),
        inputs,
        templates,
        old,
        *places,
        is_async,
        not is_async,
    )
    if is_async:
        claims.claim(old)
        return _Started(ticket, results, form, out is not None)
    return _returned(results, form, out is not None)


def run_in_place(
    op: Operation, group: Any, fields: Arrays, is_async: bool, parameters: tuple[Any, ...]
) -> Any:
    """It waits at once, since the graph may move a field as soon as the operator returns.

    Autograd cannot follow an operator that changes its arguments, so then it works on copies.
    """
    inputs = as_list(fields)
    claims.require_unclaimed(inputs)
    # This comes first, since the compiler checks all that it has traced before each run.
    if not any(x.requires_grad or x.ndim == 0 for x in inputs):
        operators.change_in_turn(op.name, *_flattened((group, *parameters)), inputs, is_async)
        return Task(None, fields) if is_async else fields
    leaves = check_leaves(op, inputs)
    places = [i for i, x in enumerate(inputs) if needs_derivatives(x)]
    templates = [operators.template(x, tuple(x.shape)) for x in inputs]
    _, *copies = operators.call(
        op.name,
        *_flattened((group, *parameters)),
        inputs,
        templates,
        [],
        places,
        places,
        is_async,
        True,
    )
    results = list(copies)  # PyTorch 2.10 traces a starred name as a tuple.
    for i, x in enumerate(inputs):
        if leaves[i]:
            with torch.no_grad():
                _write(x, results[i])
        else:
            _write(x, results[i])
            results[i] = x
    result = shaped_as(fields, results) if any(leaves) and not op.is_shift else fields
    return Task(None, result) if is_async else result


def run_prepared(key: Tensor, reads: list[Tensor], writes: list[Tensor]) -> None:
    claims.require_unclaimed(reads + writes)
    with torch.no_grad():
        _returned(operators.run_prepared(key, reads, writes), writes, True)


class _BuiltRoute:
    """A route from `by_buckets` that a graph builds. It is its own `_facts`."""

    def __init__(self, key: Tensor, bucket_lists: list[Tensor], ids: Tensor, capacity: int) -> None:
        self.key, self.bucket_lists = key, bucket_lists
        self.ids_shape, self._capacity = tuple(ids.shape), capacity

    @property
    def _facts(self) -> _BuiltRoute:
        return self

    @property
    def built(self) -> Any:
        return outside_the_graph(target_of, "Route.by_buckets", self.key)

    def rows_in(self) -> int:
        return self.ids_shape[0]

    def rows_out(self) -> int:
        return self._capacity

    def bucket_offsets(self) -> Tensor:
        return self.bucket_lists[0].clone()

    def bucket_counts(self) -> Tensor:
        return self.bucket_lists[1].clone()

    def send_counts(self) -> Any:
        return self.built.send_counts()

    def recv_counts(self) -> Any:
        return self.built.recv_counts()


def route_by_buckets(group: Any, buckets: Any, ids: Tensor, align: int, capacity: int) -> Any:
    own = buckets.local_size(group.rank) if buckets.ranks() == group.size else 0
    keys = [group._facts.key, buckets._facts.key]
    key, offsets, counts = operators.route_by_buckets(keys, ids, align, capacity, own)
    return _BuiltRoute(key, [offsets, counts], ids, capacity)
