"""Comparing, copying and pickling what a model may hold."""

import copy
import functools
import pickle
from pathlib import Path

import pytest
import torch

import riffle
from riffle import Box, Domain, Grid, Remainder, Route, Sharding, Shared

#: `values()` and the world, as version 0.3 pickled them. Every later version must open it.
STORED = Path(__file__).with_name("values_0_3.pickle")
#: The same for `grids_and_domains()`.
STORED_GRIDS = Path(__file__).with_name("grids_0_3.pickle")


def values():
    documents = Sharding.zigzag_documents([0, 5, 12], 2, Remainder.rotate)
    blocks = Grid.blocks([4, 6], [2, 1])
    return [
        Sharding.blocks(12, 2),
        Sharding.blocks(12, 3),
        Sharding.from_sizes([6, 6]),
        Sharding.striped(12, 2, 3),
        Sharding.zigzag(12, 2),
        Sharding.zigzag(12, 2, Remainder.pad),
        documents,
        Sharding.at_markers(12, [1, 4], 3),
        Sharding.from_segments(12, [[(8, 4), (0, 2)], [], [(2, 6)]]),
        Sharding.nested(Sharding.nested(documents, 2), 3),
        Box([0, 1], [2, 3]),
        Box(),
        blocks,
        blocks.periodic([True, False]),
        blocks.with_halo([1, 2]),
        Grid.from_boxes([4, 6], [Box([0, 0], [2, 6]), Box(), Box([2, 1], [4, 5])]),
        Domain(blocks, [0, 0], [1, 2]),
        Domain(blocks.periodic([True, True]), [0, 0], [1, 2]),
        Domain.blocks([0], [1], [2]),
        Domain.from_edges(Grid.blocks([2], [2]), [[0, 0.25, 1]]).periodic([True]),
    ]


def grids_and_domains():
    """Each constructor of a grid with each method, and with all at once."""
    corner = [Box([0, 0], [2, 3]), Box([2, 0], [4, 3]), Box([2, 3], [4, 6])]
    bases = [
        Grid.blocks([4, 6], [2, 1]),
        Grid.compact([4, 6], 6),
        Grid.from_boxes([4, 6], [*corner, Box()]),
        Grid.from_boxes([4, 6], corner, [0, 0, 1]),
        Grid.from_boxes([4, 6], corner, [2, 0, 2]),
    ]
    methods = [
        lambda grid: grid.periodic([False, True]),
        lambda grid: grid.with_halo([1, 2]),
        lambda grid: grid.with_halo([1, 2], [3, 0]),
        lambda grid: grid.with_depth([1, 0]),
        lambda grid: grid.staggered([True, False]),
        lambda grid: grid.staggered([True, True], Shared.kept),
        lambda grid: grid.with_leading_axes(2),
        lambda grid: grid.along(1),
    ]
    grids = [*bases, *(method(grid) for grid in bases for method in methods)]
    grids += [functools.reduce(lambda grid, method: method(grid), methods, grid) for grid in bases]
    edges = [[0, 0.1, 0.2, 0.7, 1], [-3, -2, -1, 0, 1, 2, 3.5]]
    return [
        *grids,
        *(Domain(grid, [0, -1], [1, 2]) for grid in bases[:3]),
        *(Domain.from_edges(grid, edges).periodic([True, False]) for grid in bases[:3]),
        Domain.blocks([0, 0, 0], [1, 2, 3], [1, 2, 2]).periodic([True, False, True]),
        *(Sharding.zigzag(11, 2, remainder) for remainder in Remainder),
        *(Sharding.zigzag_documents([0, 5, 11], 2, remainder) for remainder in Remainder),
    ]


def facts_of(x):
    if isinstance(x, Sharding):
        return [(x.indices(r), x.local_cu_seqlens(r)) for r in range(x.ranks())]
    if isinstance(x, Grid):
        return [(x.box(r).begin, x.local_extents(r), x.is_periodic(0)) for r in range(x.ranks())]
    return (x.low(1), x.high(), facts_of(x.grid())) if isinstance(x, Domain) else (x.begin, x.end)


def test_values_equal_only_their_like():
    assert [[a == b for a in values()].count(True) for b in values()] == [1] * len(values())
    assert len({*values(), *values()}) == len(values())


def test_values_outlive_pickling_and_copying():
    *stored, _ = pickle.loads(STORED.read_bytes())
    for again in (pickle.loads(pickle.dumps(values())), copy.deepcopy(values()), stored):
        assert again == values()
        assert list(map(facts_of, again)) == list(map(facts_of, values()))


def test_every_kind_of_stored_grid_and_domain_opens():
    made = grids_and_domains()
    assert len(set(made)) == len(made)
    for again in (pickle.loads(pickle.dumps(made)), pickle.loads(STORED_GRIDS.read_bytes())):
        assert again == made and list(map(hash, again)) == list(map(hash, made))


def test_a_pickle_keeps_the_order_in_which_boxes_are_folded(world):
    owners = [world.size - 1, 0, 0]
    grid = Grid.from_boxes([3], [Box([i], [i + 1]) for i in range(3)], owners).with_halo([1])
    boxes = [[0, 0, -1e17], [0, 1e17, 0], [3, 0, 0]]
    mine = [box for box, owner in zip(boxes, owners, strict=True) if owner == world.rank]
    x = torch.tensor(mine, dtype=torch.float64).reshape(len(mine), 3 if mine else 0)
    riffle.fold_halo(world, pickle.loads(pickle.dumps(grid)), x)
    assert world.rank > 0 or x[-2, 1] == 3


def test_ranks_agree_on_a_value_that_only_one_has_unpickled(world):
    made = Sharding.at_markers(9, [2, 3], world.size), Grid.compact([6], world.size)
    sharding, grid = pickle.loads(pickle.dumps(made)) if world.rank == 0 else made
    assert len(riffle.unshard(world, sharding, torch.ones(sharding.local_size(world.rank)))) == 9
    riffle.fill_halo(world, grid, torch.ones(grid.local_extents(world.rank)))


def test_a_model_may_hold_a_group_and_a_sharding(world):
    model = torch.nn.Linear(1, 1)
    model.group, model.tokens = world.split(0), Sharding.zigzag(8, world.size)
    for other in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert other.group is model.group and other.tokens == model.tokens
    model.route = Route.by_destination(world, [0])
    assert copy.deepcopy(model).route is model.route
    with pytest.raises(TypeError, match="a Route cannot be pickled"):
        pickle.dumps(model)


def test_a_stored_group_is_the_world_or_says_that_it_is_gone(world):
    assert pickle.loads(STORED.read_bytes())[-1] is riffle.world()
    gone = pickle.loads(pickle.dumps(world.split(0)))
    with pytest.raises(riffle.InvalidArgument, match="unpickled where its ranks are not a group"):
        riffle.all_reduce(gone, torch.ones(1))


def test_a_tilted_domain_keeps_its_tilt():
    upright = Domain.from_edges(Grid.blocks([2, 1], [2, 1]), [[0, 1, 4], [0, 1]])
    cells = [upright, upright.tilted([0.25]), upright.tilted([0.5]).stretched([0, 0], [8, 2])]
    assert len(set(cells)) == 3 and upright.tilted([0]) == upright
    again = pickle.loads(pickle.dumps(cells))
    assert again == cells and again[2].tilt() == [0.5] and again[2].high(0) == [2, 2]
