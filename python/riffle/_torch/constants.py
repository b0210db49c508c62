"""Queries and constructors whose results become constants of a compiled graph."""

from __future__ import annotations

import itertools
import operator
import pickle
from collections.abc import Callable
from enum import Enum
from types import ModuleType
from typing import Any

import torch

from .. import _core
from .._core import Domain, Grid, Sharding
from . import untraced

#: The answers that graphs depend on. A graph can call the methods of an object that it finds here,
#: and not those of one that `assume_constant_result` gives it.
_answers = ModuleType("answers")


def _is_known(x: Any) -> bool:
    if isinstance(x, (list, tuple)):
        return all(_is_known(item) for item in x)
    return x is None or isinstance(x, (int, Enum, Sharding, Grid, Domain))


def _fixed(x: Any) -> Any:
    """A constant, on which the graph then depends."""
    if isinstance(x, (Sharding, Grid, Domain)):
        return x._facts.pickled
    if isinstance(x, (list, tuple)):
        return tuple(_fixed(item) for item in x)
    return operator.index(x) if isinstance(x, int) else x


_numbers = itertools.count()


def _kept(value: Any) -> str:
    name = f"answer_{next(_numbers)}"
    setattr(_answers, name, value)
    return name


@torch.compiler.assume_constant_result  # type: ignore[misc]
def _evaluate(class_name: str, name: str, arguments: Any, names: Any, options: Any) -> str:
    def value(x: Any) -> Any:
        return pickle.loads(x) if isinstance(x, bytes) else x

    method = getattr(getattr(_core, class_name), name)
    return _kept(
        method(*map(value, arguments), **dict(zip(names, map(value, options), strict=True)))
    )


@torch.compiler.assume_constant_result  # type: ignore[misc]
def _apply(function: Callable[[Any], Any], argument: Any) -> str:
    return _kept(function(argument))


def result_of(function: Callable[[Any], Any], argument: Any) -> Any:
    """For a function that always gives the same for the same object."""
    return getattr(_answers, _apply(function, argument))


def answer(
    native: Callable[..., Any], class_name: str, name: str, arguments: Any, options: dict[str, Any]
) -> Any:
    values = tuple(options.values())
    if not _is_known((arguments, values)):
        return untraced.call(native, *arguments, **options)
    result = getattr(
        _answers, _evaluate(class_name, name, _fixed(arguments), tuple(options), _fixed(values))
    )
    return list(result) if isinstance(result, list) else result
