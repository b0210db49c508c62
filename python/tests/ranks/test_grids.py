"""Staggered fields, leading axes and many boxes: values from the whole array, and gradients."""

import pickle

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import riffle
from riffle import Box, Grid, Shared

BOXES = [Box([i, j], [i + 2, j + n]) for i in (0, 2) for j, n in ((0, 1), (1, 2))]


def kinds_of_field(cells):
    cells = cells.periodic([True, False]).with_halo([1, 0], [2, 1])
    return [
        cells.staggered([True, True]).with_leading_axes(1),
        cells.staggered([True, False], Shared.kept).with_depth([1, 1]),
        cells.along(1),
    ]


def dealt(world, shift):
    return kinds_of_field(
        Grid.from_boxes([4, 3], BOXES, [(i // 2 + shift * i) % world.size for i in range(4)])
    )


def wholes(device="cpu"):
    shapes = (2, 4, 4), (5, 3, 2), (4, 3)
    return [
        torch.arange(1.0, np.prod(s) + 1, dtype=torch.float64, device=device).reshape(s)
        for s in shapes
    ]


def test_fields_go_round_the_ranks_and_back(world, device):
    before, after = dealt(world, 0), kinds_of_field(Grid.compact([4, 3], world.size))
    parts = riffle.scatter(world, before, wholes(device), 0)
    riffle.fill_halo(world, before, parts)
    for slot, box in enumerate(before[0].boxes(world.rank)):
        rows = [i % 4 for i in range(box.begin[0] - 1, box.end[0] + 3)]
        expected = wholes(device)[0][:, rows, box.begin[1] : box.end[1] + 2]
        assert_close(parts[0][slot, :, :, : expected.shape[2]], expected)
        assert before[0].interior(world.rank, slot).begin == [1, 0]
    result = riffle.gather(world, after, riffle.reshard(world, before, after, parts), 0)
    assert_close(result, wholes(device) if world.rank == 0 else None)


def calls(world):
    before, after = dealt(world, 0), dealt(world, 1)
    blocks = kinds_of_field(Grid.compact([4, 3], world.size))
    return {
        "fill_halo": lambda xs: riffle.fill_halo(world, before, [x.clone() for x in xs]),
        "fold_halo": lambda xs: riffle.fold_halo(world, before, [x.clone() for x in xs]),
        "rebalance": lambda xs: riffle.reshard(world, before, after, xs),
        "reshard": lambda xs: riffle.reshard(world, before, blocks, xs),
        "gather": lambda xs: riffle.gather(world, before, xs, 0),
        "scatter": lambda xs: riffle.scatter(world, before, xs, 0),
    }


def inputs_for(world, name, device="cpu"):
    torch.manual_seed(world.rank)
    xs = (
        wholes(device)
        if name == "scatter"
        else riffle.scatter(world, dealt(world, 0), wholes(device), 0)
    )
    return [torch.randn_like(x).requires_grad_() for x in xs]


@pytest.mark.parametrize(
    "name", ["fill_halo", "fold_halo", "rebalance", "reshard", "gather", "scatter"]
)
def test_a_gradient_is_the_transpose_of_its_call(world, device, name):
    xs = inputs_for(world, name, device)
    ys = calls(world)[name](xs)
    weights = [torch.randn_like(y) for y in ys]
    gradients = torch.autograd.grad(ys, xs, weights)

    def product(a, b):
        return riffle.all_reduce(
            world, sum((p * q).sum().item() for p, q in zip(a, b, strict=True))
        )

    assert product(ys, weights) == pytest.approx(product(xs, gradients), rel=1e-12)


def test_only_some_fields_of_a_list_may_have_derivatives(world):
    grids = dealt(world, 0)
    xs = [x.detach() for x in inputs_for(world, "fill_halo")]

    def second(x):
        return riffle.reshard(world, grids, dealt(world, 1), [xs[0].int(), x, xs[2].int()])[1]

    batch = torch.stack([xs[1], 2 * xs[1]])
    assert_close(torch.func.vmap(second)(batch)[1], 2 * second(xs[1]))
    assert_close(torch.func.jvp(second, (xs[1],), (xs[1],))[1], second(xs[1]))


def test_compile_takes_lists_of_grids(world):
    call = calls(world.with_timeout(300))["reshard"]
    xs = inputs_for(world, "reshard")
    assert_close(torch.compile(call, fullgraph=True, backend="aot_eager")(xs), call(xs))


def test_grids_of_every_kind_are_values(world):
    grids = dealt(world, 1)
    assert pickle.loads(pickle.dumps(grids)) == grids and len(set(grids)) == 3
    with pytest.raises(riffle.InvalidArgument, match="there are 3 grids for 2 fields"):
        riffle.scatter(world, grids, wholes()[:2], 0)
