"""One order on each GPU for the NCCL kernels of Riffle and of `torch.distributed`.

Kernels of two communicators can deadlock unless all ranks run them in one order, and DDP and FSDP
launch theirs on streams of their own. From version 2.26 on, NCCL keeps the order of the host's
calls if a variable asks for it. It reads that once, at its first launch.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable

from . import _core

_VARIABLE = "NCCL_LAUNCH_ORDER_IMPLICIT"


def _has_process_group() -> bool:
    dist = sys.modules.get("torch.distributed")
    return dist is not None and dist.is_available() and dist.is_initialized()


def ask_nccl_for_it() -> None:
    """Unless PyTorch may already have launched something."""
    if "torch" in sys.modules and not _has_process_group():
        os.environ.setdefault(_VARIABLE, "1")


def in_order_with_torch(current_stream: Callable[[], int], device: int) -> Callable[[], int]:
    """What gives a call its stream. Unless NCCL keeps the order, it first waits for the GPU."""
    torch = sys.modules["torch"]
    has_nccl = torch.distributed.is_available() and torch.distributed.is_nccl_available()
    if not has_nccl or (os.environ.get(_VARIABLE) == "1" and torch.cuda.nccl.version() >= (2, 26)):
        return current_stream

    def after_all_work() -> int:
        if _has_process_group() and not torch.cuda.is_current_stream_capturing():
            _core.order_by_stream()
            torch.cuda.synchronize(device)
        return current_stream()

    return after_all_work
