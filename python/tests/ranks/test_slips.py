"""Ordinary slips, which must give the right result or a clear error on each rank that needs one."""

import numpy as np
import pytest
import torch
import torch.distributed as dist

import riffle
from riffle import Box, Domain, Grid, InvalidArgument, Remainder, Route, Sharding, Shared

ZEROS = [pytest.param(np.zeros, id="numpy"), pytest.param(torch.zeros, id="torch")]


def ring(world):
    return Grid.blocks([2 * world.size], [world.size]).periodic([True]).with_halo([1])


@pytest.mark.parametrize("zeros", ZEROS)
@pytest.mark.parametrize("fields", [lambda u: u, lambda u: [u], lambda u: (u[1], u[0])])
def test_a_run_refuses_an_array_that_only_riffle_still_holds(world, zeros, fields):
    u = zeros((4, 4))
    steps = [
        riffle.prepare(world, lambda g, call=call: call(g, ring(world), fields(u)))
        for call in (riffle.fill_halo, riffle.fold_halo)
    ]
    u += 1
    steps[0].run()
    row = u[0]
    u = u + 1
    steps[0].run()  # A view still shows the old elements.
    del row
    for run in (steps[0].run, steps[1].start):
        with pytest.raises(InvalidArgument, match=r"shape \[4, 4\] has been reassigned"):
            run()


@pytest.mark.parametrize("zeros", ZEROS)
def test_a_run_takes_arrays_that_the_program_holds_in_other_ways(world, zeros):
    state = {"fields": [zeros(4), zeros(4)]}
    step = riffle.prepare(world, lambda g: riffle.fill_halo(g, ring(world), state["fields"]))
    fresh = riffle.prepare(world, lambda g: riffle.all_reduce(g, zeros(1) + 1))
    assert step.run() is state["fields"] and fresh.run()[0] == world.size
    assert fresh.run()[0] == world.size
    state["fields"][1] = zeros(4)
    with pytest.raises(InvalidArgument, match="has been reassigned"):
        step.run()


def test_a_run_refuses_a_gradient_that_has_been_set_to_none(world):
    weight = torch.ones(2, requires_grad=True)
    weight.sum().backward()
    step = riffle.prepare(world, lambda g: riffle.all_reduce(g, weight.grad, out=weight.grad))
    step.run()
    assert weight.grad.tolist() == [world.size] * 2
    weight.grad = None
    with pytest.raises(InvalidArgument, match="has been reassigned"):
        step.run()


@pytest.mark.parametrize("zeros", ZEROS)
def test_ghosts_refuse_a_field_that_has_migrated_but_not_a_new_one_in_its_place(
    world, several, zeros
):
    following = (world.rank + 1) % world.size
    ghosts = Route.by_pairs(world, 1, [0], [following])
    onward = Route.by_destination(world, [following])
    for _ in range(20):
        x = zeros(2)
        riffle.fill_ghosts(world, ghosts, None, x)
        riffle.migrate(world, onward, x)
        with pytest.raises(InvalidArgument, match="has migrated since the route was built"):
            riffle.fill_ghosts(world, ghosts, None, x)
        del x


def test_what_the_package_refuses_on_one_rank_reaches_the_others(world):
    is_wrong = world.rank == world.size - 1
    integers, x = ([0.5], np.ones(2)[::-1]) if is_wrong else ([0], np.ones(2))
    line = Domain.blocks([0], [1], [world.size])
    checked = world.checked()
    calls = {
        "ranks must be integers": lambda: Route.by_destination(world, integers),
        "counts must be": lambda: Route.by_destination(world, [0]).ragged(world, integers),
        "positions has a negative": lambda: riffle.any_outside(world, line, x),
        "extents must be": lambda: Grid.gathered(world, integers, Box()),
        "incompatible function": lambda: Domain.gathered(world, "0" if is_wrong else [0], [1]),
        "input 0 has a negative": lambda: riffle.all_gather(checked, x),
        "output 0 has a negative": lambda: riffle.broadcast(checked, x, 0, async_op=True),
        "is no Op": lambda: riffle.all_reduce(checked, 1, "total" if is_wrong else "sum"),
        "is not one of the": lambda: riffle.broadcast(checked, np.ones(1), -3 if is_wrong else 0),
    }
    for words, call in calls.items():
        with pytest.raises((InvalidArgument, TypeError), match=words):
            call()
    if world.size > 1 and world.rank in (0, world.size - 1):
        with pytest.raises(
            InvalidArgument, match="negative stride" if is_wrong else "has invalid ones"
        ):
            riffle.send(checked, x, 0) if is_wrong else riffle.recv(checked, world.size - 1, like=x)
    assert riffle.all_reduce(checked, 1) == world.size


def test_a_peer_of_minus_one_is_not_no_rank(world):
    with pytest.raises(InvalidArgument, match="-1, which is neither a rank nor"):
        riffle.recv(world, -1, like=np.ones(1))
    assert riffle.recv(world, riffle.no_rank, like=np.ones(1)) == 0


def test_a_sparse_gradient_passes_back(world):
    part = torch.ones(2, 1, requires_grad=True)
    table = riffle.all_gather(world, part)
    torch.nn.functional.embedding(torch.tensor([0, 0, 1]), table, sparse=True).sum().backward()
    assert part.grad[:, 0].tolist() == ([2 * world.size, world.size] if world.rank == 0 else [0, 0])


def test_choices_may_be_named(world):
    assert Sharding.zigzag(9, 2, "pad") == Sharding.zigzag(9, 2, Remainder.pad)
    assert Sharding.zigzag_documents([0, 9], 2, remainder="pad").padding(0) > 0
    assert ring(world).staggered([1], "kept") == ring(world).staggered([1], Shared.kept)
    assert riffle.fill_halo(world, ring(world), np.arange(4), "star").tolist() == [2, 1, 2, 1]
    with pytest.raises(InvalidArgument, match="'padded' is no Remainder, which is one of"):
        Sharding.zigzag(9, 2, "padded")


def test_a_meta_tensor_or_a_wrong_group_gets_one_line(world):
    calls = {
        "input 0 is on the meta device": lambda: riffle.all_gather(
            world, torch.ones(1, device="meta")
        ),
        "the group is of type NoneType": lambda: riffle.all_gather(None, torch.ones(1)),
    }
    for words, call in calls.items():
        with pytest.raises(InvalidArgument, match=words) as error:
            call()
        assert "\n" not in str(error.value)


def test_a_process_group_or_a_mesh_stands_for_its_ranks(world):
    riffle.init_torch_distributed(world, "gloo")
    try:
        mesh = dist.device_mesh.init_device_mesh("cpu", (1, world.size), mesh_dim_names=("a", "b"))
        for group in (dist.group.WORLD, mesh["b"]):
            assert riffle.all_gather(group, torch.tensor([world.rank])).tolist() == [
                *range(world.size)
            ]
            assert Route.by_destination(group, [0]).recv_counts()[-1] == (world.rank == 0)
            assert (
                riffle.prepare(group, lambda g: riffle.all_reduce(g, np.ones(1))).run()
                == world.size
            )
        assert riffle.all_reduce(mesh["a"], 1) == 1
        with pytest.raises(InvalidArgument, match="the mesh has 2 axes"):
            riffle.barrier(mesh)
    finally:
        dist.destroy_process_group()
