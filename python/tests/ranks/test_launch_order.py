"""How calls keep one order with PyTorch's NCCL kernels. Mocks stand for its GPU."""

import os

import pytest
import torch

from riffle import _launch_order

VARIABLE = "NCCL_LAUNCH_ORDER_IMPLICIT"


@pytest.mark.parametrize(
    ("given", "has_started", "expected"),
    [(None, False, "1"), ("0", False, "0"), (None, True, None)],
)
def test_nccl_is_asked_only_before_it_may_have_launched(monkeypatch, given, has_started, expected):
    monkeypatch.setattr(os, "environ", {} if given is None else {VARIABLE: given})
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: has_started)
    _launch_order.ask_nccl_for_it()
    assert os.environ.get(VARIABLE) == expected


@pytest.mark.parametrize(
    ("value", "version", "has_started", "waits"),
    [
        ("1", (2, 26, 2), True, False),
        ("1", (2, 25, 1), True, True),
        ("0", (2, 28, 9), True, True),
        ("0", (2, 28, 9), False, False),
    ],
)
def test_a_call_waits_where_nccl_keeps_no_order(monkeypatch, value, version, has_started, waits):
    seen = []
    monkeypatch.setenv(VARIABLE, value)
    monkeypatch.setattr(torch.distributed, "is_nccl_available", lambda: True)
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: has_started)
    monkeypatch.setattr(torch.cuda.nccl, "version", lambda: version)
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: False)
    monkeypatch.setattr(torch.cuda, "synchronize", seen.append)
    monkeypatch.setattr(_launch_order._core, "order_by_stream", lambda: seen.append("by stream"))
    assert _launch_order.in_order_with_torch(lambda: 7, 3)() == 7
    assert seen == (["by stream", 3] if waits else [])
