"""Shows eager calls to selective checkpointing, whose policy sees only PyTorch's operators.

To it, a call that makes new tensors is `torch.ops.riffle.collective`, whose first argument is the
call's name. If the policy keeps its results, the backward pass does not make the call again.
"""

from __future__ import annotations

import threading
from collections.abc import Sequence

import torch
from torch import Tensor

from .._arrays import Array
from .._private_torch import is_checkpointing_selectively
from .moves import Move

_library = torch.library.Library("riffle", "FRAGMENT")  # type: ignore[no-untyped-call]
_library.define("collective(str name, Tensor[] inputs) -> Tensor[]")  # type: ignore[no-untyped-call]


class _Current(threading.local):
    move: Move


_current = _Current()


def _collective(_: str, inputs: list[Tensor]) -> list[Tensor]:
    return _current.move.make(inputs)


_library.impl("collective", _collective, "CompositeExplicitAutograd")  # type: ignore[no-untyped-call]


def can_be_kept(move: Move, inputs: Sequence[Array]) -> bool:
    forms = move.results
    return (
        forms is not None
        and all(form.like is None for form in forms)
        and all(isinstance(x, Tensor) for x in inputs)
    )


def made_in_sight(move: Move, inputs: Sequence[Array]) -> list[Array]:
    """As `move.make`."""
    if not is_checkpointing_selectively() or not can_be_kept(move, inputs):
        return move.make(inputs)
    _current.move = move
    try:
        with torch.no_grad():
            return list(torch.ops.riffle.collective(move.op.name.partition(" ")[0], list(inputs)))
    finally:
        del _current.move
