"""Jobs that PyTorch starts. The argument names one; test_torchrun.py runs them."""

import os
import sys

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
    ends = dist.new_group(members, sort_ranks=False)
    # The others make no call at all meanwhile.
    if world.rank in members:
        group = riffle.Group.from_torch(ends)
        assert group is riffle.Group.from_torch(ends) and group.rank == dist.get_rank(ends)
        join = torch.compile(
            lambda x: nemo.cat_outputs_cp(x, 0, ends), fullgraph=True, backend="aot_eager"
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


def spawned(rank, job, store):
    dist.init_process_group("gloo", init_method=f"file://{store}", rank=rank, world_size=2)
    globals()[job]()


if __name__ == "__main__":
    if sys.argv[1] == "spawn":
        torch.multiprocessing.spawn(spawned, tuple(sys.argv[2:]), nprocs=2)
    else:
        globals()[sys.argv[1]]()
