"""Routes of boxes and exact sums, beside plain loops."""

import math
import pickle

import numpy as np
import pytest
import torch

import riffle
from riffle import Box, BoxCopy, BoxRoute

world = riffle.world()
me, ranks = world.rank, world.size


def copies_of(rank):
    """Their targets overlap, and one of them is turned and negated."""
    above = (rank + 1) % ranks
    return [
        BoxCopy(above, 0, Box([0, 0], [3, 4]), 1, Box([1, 0], [4, 4])),
        BoxCopy(0, 1, Box([0, 1], [3, 3]), 1, Box([0, 0], [2, 3]), [1, 0], [True, False], True),
        BoxCopy(rank, 1, Box([2, 2], [4, 4]), 0, Box([0, 0], [2, 2])),
    ]


def arrays_of(rank):
    seeded = torch.Generator().manual_seed(rank)
    return [torch.rand(n, 4, 2, generator=seeded, dtype=torch.float64) for n in (3, 4)]


def cells(box):
    return tuple(map(slice, box.begin, box.end))


def plain_loop(everyone, rank, combine):
    out = [x.clone() for x in everyone[rank]]
    for copy in copies_of(rank):
        box = everyone[copy.rank][copy.source_array][cells(copy.source)]
        box = -box.transpose(0, 1).flip(0) if copy.negated else box
        target = out[copy.target_array][cells(copy.target)]
        target.copy_(box) if combine == "replace" else target.add_(box)
    return out


@pytest.mark.parametrize("combine", ["replace", "add"])
def test_in_place_in_each_mode(combine):
    route = BoxRoute.by_request(world, copies_of(me))
    expected = plain_loop([arrays_of(r) for r in range(ranks)], me, combine)
    for call in (
        lambda x: riffle.copy_boxes(world, route, x, x, combine),
        lambda x: riffle.copy_boxes(world, route, x, x, combine, async_op=True).wait(),
        lambda x: riffle.prepare(world, lambda g: riffle.copy_boxes(g, route, x, x, combine)).run(),
    ):
        fields = [x.numpy() for x in arrays_of(me)]
        call(fields)
        assert all(map(np.array_equal, fields, expected))


@pytest.mark.parametrize("combine", ["replace", "add"])
def test_gradients_of_two_orders(combine):
    route = BoxRoute.by_request(world, copies_of(me))
    everyone = [[x.requires_grad_() for x in arrays_of(r)] for r in range(ranks)]

    def derivatives(results, leaves):
        first = torch.autograd.grad(sum((x**3).sum() for x in results), leaves, create_graph=True)
        return first, torch.autograd.grad(sum((g**2).sum() for g in first), leaves)

    whole = [x for r in range(ranks) for x in plain_loop(everyone, r, combine)]
    expected = derivatives(whole, [x for own in everyone for x in own])
    fields = [x.clone() for x in everyone[me]]
    got = derivatives(riffle.copy_boxes(world, route, fields, fields, combine), everyone[me])
    torch.testing.assert_close(got, [order[2 * me : 2 * me + 2] for order in expected])


def test_the_way_back_is_the_adjoint_also_in_a_batch():
    route = BoxRoute.by_request(world, copies_of(me))

    def through(call):
        return lambda *x: tuple(call(world, route, x, [y * 0 for y in x], "add"))

    x, y = tuple(arrays_of(me)), tuple(arrays_of(me + 9))
    forward, back = through(riffle.copy_boxes), through(riffle.copy_boxes_back)
    torch.testing.assert_close(torch.func.vjp(back, *x)[1](y), forward(*y))
    batch = torch.func.vmap(forward)(*map(torch.stack, zip(x, y, strict=True)))
    torch.testing.assert_close([z[1] for z in batch], forward(*y))


def test_refusals():
    with pytest.raises(riffle.InvalidArgument, match="copy 0 is of type tuple"):
        BoxRoute.by_request(world, [()] if me == 0 else [])
    route = BoxRoute.by_request(world, copies_of(me))
    x = [a.requires_grad_() for a in arrays_of(me)]
    with pytest.raises(riffle.InvalidArgument, match="is a leaf that needs gradients"):
        riffle.copy_boxes(world, route, x, x)
    out = riffle.copy_boxes(world, route, x, arrays_of(me), "max")
    with pytest.raises(riffle.Unsupported, match="has no gradient"):
        out[0].sum().backward()


def test_exact_sum():
    random = np.random.default_rng(1)
    terms = random.normal(size=999) * 10.0 ** random.integers(-200, 200, 999)
    terms = np.concatenate([terms, -terms[np.abs(terms) > 1]])
    assert riffle.exact_sum(world, terms[me::ranks]) == math.fsum(terms)
    ones = torch.ones(3, requires_grad=True)
    assert riffle.exact_sum(world, [ones, ones[:0]]) == [3 * ranks, 0]


def test_one_side_after_the_last_axis_also_from_a_pickle():
    grid = riffle.Grid.blocks([ranks, 1], [ranks, 1]).periodic([True, True]).with_halo([1, 1])
    grid = pickle.loads(pickle.dumps(grid.with_depth([1, 1], [0, 1]).along(0, after=[1])))
    field = riffle.fill_halo(world, grid, np.full((3, 3), me))
    assert field.tolist() == [[(me - 1) % ranks] * 3, [me] * 3, [me] * 3]
