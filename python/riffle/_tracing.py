"""The ways into `torch.compile`. Nothing here imports PyTorch before the program has."""

from __future__ import annotations

from collections.abc import Callable
from sys import modules
from typing import Any


def is_compiling() -> bool:
    torch = modules.get("torch")
    return torch is not None and torch.compiler.is_dynamo_compiling()


def outside_the_graph(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    """While compiling, breaks the graph and calls the function as it is."""
    from ._torch.untraced import call

    return call(function, *arguments, **options)


def tracer(call: str) -> Any:
    """The module that puts calls in a compiled graph, unless PyTorch is too old for that."""
    from ._torch.untraced import require_compiler

    require_compiler(call)
    from ._torch import compiled

    return compiled
