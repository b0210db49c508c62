"""The drop-in forms of other libraries' helpers."""

import json
from pathlib import Path

import pytest
import torch

import riffle
from riffle.compat import gsplat, nemo, vila

KNOWN = Path(__file__).parents[3] / "unit_tests/core/shardings.json"


def test_gsplat_integers_keep_their_kind(world, device):
    me, ranks = world.rank, world.size
    assert gsplat.all_gather_int32(ranks, me, device=device) == list(range(ranks))
    assert gsplat.all_to_all_int32(ranks, [me] * ranks, device) == list(range(ranks))
    mine = torch.tensor(me, dtype=torch.int32, device=device)
    for result in (
        gsplat.all_gather_int32(ranks, mine),
        gsplat.all_to_all_int32(ranks, [mine] * ranks),
        gsplat.all_to_all_int32(ranks, mine.repeat(ranks)),
    ):
        assert isinstance(result, list)
        torch.testing.assert_close(result, list(torch.arange(ranks).to(mine)))
    with pytest.raises(riffle.InvalidArgument, match="world_size is 99"):
        gsplat.all_gather_int32(99, 0)


def test_gsplat_lists_are_differentiable(world, device):
    me, ranks = world.rank, world.size
    x = torch.full((2, 3), float(me), device=device, requires_grad=True)
    whole, ids = gsplat.all_gather_tensor_list(ranks, [x, torch.arange(2, device=device)])
    assert ids.tolist() == [0, 1] * ranks
    whole.sum().backward()
    assert (x.grad == ranks).all()

    splits = [2] + [0] * (ranks - 1)
    for given in (splits, torch.tensor(splits), list(torch.tensor(splits, device=device))):
        for output_splits in (None, gsplat.all_to_all_int32(ranks, given)):
            (arrived,) = gsplat.all_to_all_tensor_list(ranks, [x], given, output_splits)
            assert arrived[::2, 0].tolist() == (list(range(ranks)) if me == 0 else [])
            (gradient,) = torch.autograd.grad(arrived.square().sum(), x)
            assert (gradient == 2 * me).all()


def test_nemo_joins_in_rank_order(world, device):
    x = torch.full((2, 1), world.rank, device=device)
    assert nemo.cat_outputs_cp(x, 1, world).tolist() == [list(range(world.size))] * 2


def test_vila_gives_what_the_original_does():
    cases = [case for case in json.loads(KNOWN.read_text()) if hasattr(vila, case["call"])]
    assert {case["call"] for case in cases} == set(vila.__all__)
    for case in cases:
        call, ranks, values = (
            getattr(vila, case["call"]),
            case["ranks"],
            torch.arange(case["length"]),
        )
        for rank, expected in enumerate(case["local"]):
            if "image_ids" in case:
                images = case["image_positions"], torch.tensor(case["image_ids"])
                result = call(values, *images, rank, ranks, case["image_token_len"]).tolist()
            elif "image_positions" in case:
                result = call(values, torch.tensor(case["image_positions"]), rank, ranks).tolist()
            elif "list" in case["call"]:
                result = call(values.tolist(), rank, ranks)
            else:
                result = call(values[None], rank, ranks, "cpu")[0].tolist()
            assert result == expected, case
