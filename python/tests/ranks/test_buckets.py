"""Routes by buckets, as a layer of experts uses them, beside that layer in one process."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import riffle
from riffle import Route, Sharding


def inputs_of(rank, experts, device, seed=0, dtype=torch.float64, rows=None):
    """Rank 1 has no tokens. Ids repeat, and some are dropped."""
    generator = torch.Generator().manual_seed(10 * seed + rank)
    rows = (0 if rank == 1 else 5 + rank) if rows is None else rows
    x, weights = (torch.rand(rows, n, generator=generator).to(device, dtype) for n in (4, 3))
    ids = torch.randint(-1, experts, (rows, 3), generator=generator).to(device)
    return x.requires_grad_(), weights.requires_grad_(), ids


def layer(world, x, weights, ids, async_op=False, **options):
    """Expert e gives the sine of e + 1 times its rows."""
    experts = Sharding.striped(2 * world.size, world.size)
    route = Route.by_buckets(world, experts, ids, **options)
    rows = riffle.exchange(world, route, x)
    slots = torch.arange(rows.shape[0], device=x.device)
    own = (slots[:, None] >= route.bucket_offsets()[1:2]).to(x.dtype)
    results = torch.sin(rows * (own * world.size + world.rank + 1))
    result = riffle.exchange_back(world, route, results, weights=weights, async_op=async_op)
    return result.wait() if async_op else result


def plain_layer(x, weights, ids):
    terms = torch.sin(x[:, None] * (ids[..., None] + 1)) * weights[..., None]
    return terms.sum(1)


def two_derivatives(result, inputs):
    first = torch.autograd.grad((result**2).sum(), inputs, create_graph=True)
    return result, first, torch.autograd.grad(sum((g**2).sum() for g in first), inputs)


@pytest.mark.parametrize("options", [{}, {"align": 4}, {"capacity": 99}, {"async_op": True}])
def test_a_layer_and_its_derivatives_match_one_process(world, device, options):
    x, weights, ids = inputs_of(world.rank, 2 * world.size, device)
    expected = two_derivatives(plain_layer(x, weights, ids), [x, weights])
    assert_close(two_derivatives(layer(world, x, weights, ids, **options), [x, weights]), expected)
    first = torch.autograd.grad((layer(world, x, weights, ids, **options) ** 2).sum(), [x, weights])
    assert_close(first, expected[1])


def test_tangents_pass_through_rows_and_weights(world, device):
    x, weights, ids = inputs_of(world.rank, 2 * world.size, device)
    route = Route.by_buckets(world, Sharding.blocks(2 * world.size, world.size), ids)

    def there_and_back(x, weights):
        return riffle.exchange_back(world, route, riffle.exchange(world, route, x), weights=weights)

    result, tangent = torch.func.jvp(there_and_back, (x, weights), (x, weights))
    assert_close(result, x * (weights * (ids >= 0)).sum(1, keepdim=True))
    assert_close(tangent, 2 * result)


def test_arrays_of_numpy_and_prepared_calls(world):
    route = Route.by_buckets(
        world, Sharding.blocks(2 * world.size, world.size), [[1, 1, 0]], align=2
    )
    rows = 0 if world.rank else world.size
    assert route.bucket_counts().tolist() == [rows, 2 * rows]
    assert isinstance(route.bucket_offsets(), np.ndarray)
    held = riffle.exchange(world, route, np.ones(1))
    weights, out = np.array([[1.0, 2, 4]]), np.zeros(1)
    assert riffle.exchange_back(world, route, held, weights=weights) == 7
    step = riffle.prepare(
        world, lambda g: riffle.exchange_back(g, route, held, weights=weights, out=out)
    )
    weights[0, 0] = 2
    assert step.run() == 8
    with pytest.raises(riffle.InvalidArgument, match=r"the ids' shape, \[1, 3\]"):
        riffle.exchange_back(world, route, held, weights=weights.T)


def test_shard_fills_the_padding(device):
    tokens = Sharding.zigzag(5, 2, "pad")
    words = torch.arange(5, device=device)[None]
    inputs, labels = riffle.shard(tokens, 0, [words, words + 1], dim=1, fill=[9, -100])
    assert (inputs.tolist(), labels.tolist()) == ([[0, 1, 9, 9]], [[1, 2, -100, -100]])
    assert riffle.shard(tokens, 1, np.arange(5), fill=7).tolist() == [2, 3, 4, 7]


def test_compile_makes_one_graph_of_a_layer_for_all_routings(world, device):
    from torch._dynamo.testing import CompileCounterWithBackend

    torch.compiler.reset()
    patient = world.with_timeout(300)
    counter = CompileCounterWithBackend("inductor")
    step = torch.compile(layer, fullgraph=True, backend=counter)
    for seed in range(3):
        x, weights, ids = inputs_of(world.rank, 2 * world.size, device, seed, rows=6)
        results = step(patient, x, weights, ids, align=2, capacity=64), plain_layer(x, weights, ids)
        assert_close(*[(y, torch.autograd.grad((y**2).sum(), [x, weights])) for y in results])
    assert counter.frame_count == 1


def test_compile_takes_and_returns_routes(world, device):
    torch.compiler.reset()
    patient, experts = world.with_timeout(300), Sharding.blocks(world.size, world.size)
    x, weights, ids = inputs_of(world.rank, world.size, device, rows=3)

    def build(ids):
        return Route.by_buckets(patient, experts, ids, capacity=40)

    def use(route, x, weights):
        rows = riffle.exchange(patient, route, x)
        return riffle.exchange_back(patient, route, rows, weights=weights), route.bucket_counts()

    build_in_graph, use_in_graph = (
        torch.compile(f, fullgraph=True, backend="aot_eager") for f in (build, use)
    )
    expected = use(build(ids), x, weights)
    assert_close(use(build_in_graph(ids), x, weights), expected)
    assert_close(use_in_graph(build(ids), x, weights), expected)
