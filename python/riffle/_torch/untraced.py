"""A call that `torch.compile` leaves alone."""

from collections.abc import Callable
from typing import Any

import torch


@torch.compiler.disable(
    reason="Riffle traces only calls on tensors, outside forward mode and torch.func"
)  # type: ignore[misc, no-untyped-call]
def call(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    return function(*arguments, **options)
