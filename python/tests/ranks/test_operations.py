"""Every call against its meaning: in each form that it takes."""

import numpy as np
import pytest
import torch
from meanings import all_meanings, inputs_of

import riffle

MEANINGS = all_meanings(riffle.world().with_timeout(30))
every_call = pytest.mark.parametrize("name", MEANINGS)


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
    dtype = torch.float64 if name == "fill_ghosts" else dtype
    meaning = MEANINGS[name]
    xs = inputs_of(meaning, world.size, device, dtype)
    expect(meaning.call(strided(xs[world.rank])), meaning.reference(xs)[world.rank])


@every_call
def test_on_a_list_of_numpy_arrays_without_blocking(world, name):
    if name == "fill_ghosts":
        pytest.skip("it takes one array of positions")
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
        result = step.run() if factor % 2 else step.start().wait()
        expect(result, meaning.reference([factor * x for x in xs])[world.rank])
