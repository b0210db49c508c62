"""Every call against its meaning: in each form that it takes, and by its gradient."""

import math

import numpy as np
import pytest
import torch
from meanings import all_meanings

import riffle

MEANINGS = all_meanings(riffle.world().with_timeout(30))
every_call = pytest.mark.parametrize("name", MEANINGS)


def inputs_of(meaning, ranks, device="cpu", dtype=torch.float64):
    """Small whole numbers, which differ between places and ranks."""
    shapes = [meaning.shape(r) for r in range(ranks)]
    numbers = [(torch.arange(math.prod(s)) * 7 + 3 * r) % 23 for r, s in enumerate(shapes)]
    return [x.reshape(s).to(device, dtype) for x, s in zip(numbers, shapes, strict=True)]


def strided(x):
    """The same values, with gaps and with the axes in the reverse order in memory."""
    wide = x.new_zeros(*reversed(x.shape), 2)
    return wide[..., 0].permute(tuple(reversed(range(x.ndim)))).copy_(x)


def expect(result, expected):
    if expected is None:
        assert result is None
    else:
        torch.testing.assert_close(result, expected)


@every_call
@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16, torch.complex64])
def test_on_a_strided_tensor(world, device, name, dtype):
    meaning = MEANINGS[name]
    xs = inputs_of(meaning, world.size, device, dtype)
    expect(meaning.call(strided(xs[world.rank])), meaning.reference(xs)[world.rank])


@every_call
def test_on_a_list_of_numpy_arrays_without_blocking(world, name):
    meaning = MEANINGS[name]
    xs = inputs_of(meaning, world.size)
    mine = xs[world.rank].numpy()
    results = meaning.call([mine.copy(order="F"), mine.astype(np.float32)], async_op=True)
    if name != "shard":
        results = results.wait()
    expected = meaning.reference(xs)[world.rank]
    if expected is None:
        assert results is None
        return
    assert [type(r) for r in results] == [np.ndarray] * 2
    assert [r.dtype for r in results] == [np.float64, np.float32]
    for result in results:
        np.testing.assert_allclose(result, expected.numpy(), rtol=1e-6)


@pytest.mark.parametrize("name", [name for name, m in MEANINGS.items() if m.takes_out])
def test_into_existing_memory(world, device, name):
    meaning = MEANINGS[name]
    xs = inputs_of(meaning, world.size, device)
    expected = meaning.reference(xs)[world.rank]
    out = None if expected is None else strided(torch.zeros_like(expected))
    assert meaning.call(xs[world.rank], out=out) is out
    expect(out, expected)


@pytest.mark.parametrize("name", sorted(set(MEANINGS) - {"shard", "exchange_back"}))
def test_prepared(world, device, name):
    meaning = MEANINGS[name]
    xs = inputs_of(meaning, world.size, device)
    x = torch.zeros_like(xs[world.rank])
    step = riffle.prepare(world, lambda _: meaning.call(x))
    for factor in (1, 2):
        x.copy_(factor * xs[world.rank])
        result = step.run() if (factor + world.rank) % 2 else step.start().wait()
        expect(result, meaning.reference([factor * x for x in xs])[world.rank])


class Shared(torch.autograd.Function):
    """A tensor that all ranks have, whose gradient is the sum of theirs."""

    @staticmethod
    def forward(ctx, x):
        return x.clone()

    @staticmethod
    def backward(ctx, gradient):
        return riffle.all_reduce(riffle.world(), gradient)


def flat(results):
    return torch.cat([r.reshape(-1) for r in results if r is not None])


@every_call
def test_gradient(world, device, name):
    """Each rank has the same function, from all ranks' inputs to all ranks' results."""
    meaning = MEANINGS[name]
    xs = inputs_of(meaning, world.size, device)

    def unpacked(everything):
        pieces = everything.split([x.numel() for x in xs])
        return [piece.reshape(x.shape) for piece, x in zip(pieces, xs, strict=True)]

    sizes = [0 if r is None else r.numel() for r in meaning.reference(xs)]
    results = riffle.Sharding.from_sizes(sizes)

    def on_all_ranks(everything):
        mine = meaning.call(unpacked(Shared.apply(everything))[world.rank].clone())
        mine = everything[:0] if mine is None else mine.reshape(-1)
        return riffle.unshard(world, results, mine, backward="slice")

    def on_one_rank(everything):
        return flat(meaning.reference(unpacked(everything)))

    everything = flat(xs).requires_grad_()
    jacobian = torch.autograd.functional.jacobian
    expect(jacobian(on_all_ranks, everything), jacobian(on_one_rank, everything))
    assert torch.autograd.gradcheck(on_all_ranks, everything)
