"""What may be recording a call: `prepare`, or PyTorch's autograd.

Nothing here imports PyTorch before the program has.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Sequence

from ._arrays import Array, is_tensor
from ._private_torch import is_in_forward_mode, is_transformed


class _Recording(threading.local):
    is_on = False


#: On while the body of a `prepare` runs.
recording = _Recording()


def has_tangent(tensor: Array) -> bool:
    forward_mode = sys.modules["torch"].autograd.forward_ad
    return is_in_forward_mode() and forward_mode.unpack_dual(tensor).tangent is not None


def needs_derivatives(x: Array) -> bool:
    return is_tensor(x) and (
        (x.requires_grad and sys.modules["torch"].is_grad_enabled()) or has_tangent(x)
    )


def is_followed(arrays: Sequence[Array]) -> bool:
    """Whether PyTorch must be told of a call on these arrays."""
    if recording.is_on:
        return False
    return any(map(is_tensor if is_transformed() else needs_derivatives, arrays))
