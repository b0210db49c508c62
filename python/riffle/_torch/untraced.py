"""A call that `torch.compile` leaves alone."""

from collections.abc import Callable
from typing import Any

import torch

from .._core import Unsupported
from .._errors import refusal

#: Older versions lack what keeps a graph's calls in order.
can_compile = torch.__version__ >= (2, 10)  # type: ignore[operator]


@torch.compiler.assume_constant_result  # type: ignore[misc]
def require_compiler(call: str) -> None:
    """The compiler runs this as it is. An error that it traced would only break the graph."""
    if not can_compile:
        reason = f"compiling it needs PyTorch 2.10 or later, and this is {torch.__version__}"
        raise refusal(call, reason, Unsupported)


def _call(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    return function(*arguments, **options)


_reason = {"reason": "Riffle traces only calls on tensors, outside forward mode and torch.func"}
_disable: Any = torch.compiler.disable
call: Callable[..., Any] = _disable(_call, **(_reason if can_compile else {}))
