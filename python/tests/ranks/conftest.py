"""The tests in this folder are collective: mpiexec -n 3 python -m pytest python/tests/ranks."""

import os

import pytest
import torch

import riffle


@pytest.fixture(scope="session")
def world():
    return riffle.world().with_timeout(30)


@pytest.fixture(scope="session")
def device(world):
    """RIFFLE_TEST_DEVICE=cuda puts the tensors on the rank's GPU."""
    if os.environ.get("RIFFLE_TEST_DEVICE", "cpu") == "cpu":
        return torch.device("cpu")
    assert world.device >= 0, world.backend(riffle.Memory.device)
    return torch.device("cuda", world.device)


@pytest.fixture
def several(world):
    if world.size == 1:
        pytest.skip("it needs several ranks")
    return world
