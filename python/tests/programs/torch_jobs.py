"""Jobs that PyTorch starts. The argument names one; test_torchrun.py runs them."""

import inspect
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
import torch.distributed as dist

import riffle
from riffle.compat import nemo


def say(words):
    os.write(1, f"{words}\n".encode())


def before_torch_distributed():
    say(f"total {riffle.launch(lambda world: riffle.all_reduce(world, 1), ranks=7)}")
    world = riffle.world()
    assert (world.rank, world.local_rank) == (
        int(os.environ["RANK"]),
        int(os.environ["LOCAL_RANK"]),
    )
    assert "PMI_FD" not in os.environ
    dist.init_process_group("gloo")
    sub_groups()


def sub_groups():
    world, ranks = riffle.world(), dist.get_world_size()
    assert (world.rank, world.size) == (dist.get_rank(), ranks)
    members = [ranks - 1, 0]
    can_reorder = "sort_ranks" in inspect.signature(dist.new_group).parameters
    ends = dist.new_group(members, sort_ranks=False) if can_reorder else dist.new_group(members)
    members = members if can_reorder else sorted(members)
    # The others make no call at all meanwhile.
    if world.rank in members:
        group = riffle.Group.from_torch(ends)
        assert group is riffle.Group.from_torch(ends) and group.rank == dist.get_rank(ends)
        join = torch.compile(
            lambda x: riffle.shift(ends, nemo.cat_outputs_cp(x, 0, ends)),
            fullgraph=True,
            backend="aot_eager",
        )
        assert join(torch.tensor([world.rank])).tolist() == members
    large = torch.full((1 << 20,), world.rank)
    assert (riffle.shift(world, large) == (world.rank - 1) % ranks).all()
    say(f"{world.size} ranks over {world.backend()}")
    dist.destroy_process_group()


def fails():
    world = riffle.world()
    if world.rank == world.size - 1:
        raise ValueError("the reactor is too warm")
    # Rank 0 has finished, and waits for the others at its exit.
    if world.rank > 0:
        riffle.recv(world, world.size - 1, like=torch.ones(1))


def lacks_a_rank():
    if os.environ["RANK"] == "0":
        riffle.world()


def dies_once():
    """Only its own agent counts that as a restart."""
    world, mark = riffle.world(), Path(os.environ["MARK"])
    has_died = riffle.all_reduce(world, mark.exists(), "max")
    if world.rank == world.size - 1 and not has_died:
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    say(f"total {riffle.all_reduce(world, 1)}")


def starts_slowly():
    mark = Path(os.environ["MARK"])
    if os.environ["RANK"] == "0":
        with pytest.raises(riffle.Timeout):
            riffle.world()
        mark.touch()
    while not mark.exists():
        time.sleep(0.05)
    os.environ["RIFFLE_TIMEOUT"] = "300"
    world = riffle.world()
    if world.rank == 1:
        child = subprocess.run(
            [sys.executable, "-c", "import riffle; riffle.world()"], capture_output=True
        )
        assert b"another process has already started as rank 1" in child.stderr, child.stderr
    with pytest.raises(riffle.InvalidArgument, match="-1, which is neither a rank nor"):
        riffle.recv(world, -1, like=torch.ones(1))
    assert riffle.recv(world, riffle.no_rank, like=torch.ones(1)) == 0
    say(f"total {riffle.all_reduce(world, 1)}")


def spawned(rank, job, store):
    dist.init_process_group("gloo", init_method=f"file://{store}", rank=rank, world_size=2)
    globals()[job]()


if __name__ == "__main__":
    if sys.argv[1] == "spawn":
        torch.multiprocessing.spawn(spawned, tuple(sys.argv[2:]), nprocs=2)
    else:
        globals()[sys.argv[1]]()
