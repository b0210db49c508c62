"""A call that `torch.compile` leaves alone."""

from collections.abc import Callable
from typing import Any

import torch

#: Older versions lack what keeps a graph's calls in order.
can_compile = torch.__version__ >= (2, 10)  # type: ignore[operator]
TOO_OLD = f"torch.compile needs PyTorch 2.10 or later to trace it, and this is {torch.__version__}"


def _call(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    return function(*arguments, **options)


_reason = {"reason": "Riffle traces only calls on tensors, outside forward mode and torch.func"}
_disable: Any = torch.compiler.disable
call: Callable[..., Any] = _disable(_call, **(_reason if can_compile else {}))
