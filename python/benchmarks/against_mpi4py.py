"""Times Riffle's Python calls beside mpi4py on the same tensors, in the same run.

Where gradients flow, mpi4py's call is in a plain `autograd.Function`, and both passes are timed.
Run it under the launcher. Both contenders must first give the same result.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from mpi4py import MPI
from timing import medians
from torch import Tensor

import riffle

#: Riffle's way and the baseline, which return the same.
Pair = tuple[Callable[[], Any], Callable[[], Any]]
comm = MPI.COMM_WORLD


def swapped(x: Tensor) -> Tensor:
    result = torch.empty_like(x)
    comm.Alltoall(x.contiguous().numpy(), result.numpy())
    return result


class Swap(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, x: Tensor) -> Tensor:
        return swapped(x.detach())

    @staticmethod
    def backward(_: Any, gradient: Tensor) -> Tensor:
        return swapped(gradient)


def sent(rows: Tensor, counts_out: list[int], counts_in: list[int]) -> Tensor:
    width = rows.shape[1]
    result = rows.new_empty(sum(counts_in), width)
    comm.Alltoallv(
        [rows.numpy(), [n * width for n in counts_out]],
        [result.numpy(), [n * width for n in counts_in]],
    )
    return result


class Send(torch.autograd.Function):
    """Rows that are grouped by their destination."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, counts_out: list[int], counts_in: list[int]) -> Tensor:
        ctx.counts = counts_in, counts_out
        return sent(rows.detach(), counts_out, counts_in)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return sent(gradient.contiguous(), *ctx.counts), None, None


def send(rows: Tensor, counts_out: list[int], counts_in: list[int]) -> Tensor:
    result: Tensor = Send.apply(rows, counts_out, counts_in)  # type: ignore[no-untyped-call]
    return result


def small(world: riffle.Group, _: int) -> Pair:
    x = torch.rand(4 * world.size)
    return partial(riffle.all_to_all, world, x), partial(swapped, x)


def small_out(world: riffle.Group, _: int) -> Pair:
    x, out = np.random.default_rng(world.rank).random((2, 4 * world.size))

    def baseline() -> Any:
        comm.Alltoall(x, out)
        return out

    return partial(riffle.all_to_all, world, x, out=out), baseline


def small_async(world: riffle.Group, _: int) -> Pair:
    x = torch.rand(4 * world.size)

    def baseline() -> Tensor:
        result = torch.empty_like(x)
        comm.Ialltoall(x.numpy(), result.numpy()).Wait()
        return result

    return lambda: riffle.all_to_all(world, x, async_op=True).wait(), baseline


def gradient(world: riffle.Group, _: int) -> Pair:
    x = torch.rand(4 * world.size, requires_grad=True)
    weights = torch.rand(x.shape)
    return (
        lambda: torch.autograd.grad(riffle.all_to_all(world, x), x, weights),
        lambda: torch.autograd.grad(Swap.apply(x), x, weights),  # type: ignore[no-untyped-call]
    )


def frozen(world: riffle.Group, shrink: int) -> Pair:
    count = 200_000 // shrink
    narrow, wide = torch.rand(count, 3, requires_grad=True), torch.rand(count, 48)
    destinations = torch.randint(world.size, (count,))
    route = riffle.Route.by_destination(world, destinations)
    order = destinations.argsort(stable=True)
    weights = torch.rand(route.rows_out(), 3)
    counts = route.send_counts(), route.recv_counts()

    def with_gradient(results: list[Tensor]) -> Any:
        return results[1], torch.autograd.grad(results[0], narrow, weights)

    return (
        lambda: with_gradient(riffle.exchange(world, route, [narrow, wide])),
        lambda: with_gradient([send(x.index_select(0, order), *counts) for x in (narrow, wide)]),
    )


def compiled_halo(world: riffle.Group, shrink: int) -> Pair:
    """The baseline is the same step, uncompiled."""
    side = max(128 // shrink, 4)
    grid = riffle.Grid.blocks([side * world.size, side, side], [world.size, 1, 1])
    grid = grid.periodic([True] * 3).with_halo([2] * 3)
    field = torch.rand(grid.local_extents(world.rank), dtype=torch.float64)

    def step(u: Tensor) -> Tensor:
        riffle.fill_halo(world, grid, u)
        return u[0, 0].clone()

    return partial(torch.compile(step, fullgraph=True), field), partial(step, field)


def compiled_small(world: riffle.Group, _: int) -> Pair:
    """The baseline is the same step, uncompiled."""
    x = torch.rand(4 * world.size)

    def step(x: Tensor) -> Any:
        return 2 * riffle.all_to_all(world, x)

    return partial(torch.compile(step, fullgraph=True), x), partial(step, x)


def experts(tokens: int, k: int, world: riffle.Group, shrink: int) -> Pair:
    """The baseline sends a token to a rank once, and sums its results there before they go back."""
    tokens, count = max(tokens // shrink, 2), 64 // world.size * world.size
    own = count // world.size
    sharding = riffle.Sharding.blocks(count, world.size)
    x = torch.rand(tokens, 512, requires_grad=True)
    weights, ids = torch.rand(tokens, count).topk(k)
    weights.requires_grad_()
    upstream = torch.rand(x.shape)

    def ours() -> Tensor:
        route = riffle.Route.by_buckets(world, sharding, ids)
        rows, _ = riffle.exchange(world, route, x), route.bucket_counts()
        result: Tensor = riffle.exchange_back(world, route, rows, weights=weights)
        return result

    def baseline() -> Tensor:
        wanted = torch.zeros(world.size, tokens, dtype=torch.bool).scatter_(0, (ids // own).T, True)
        leaving, counts = wanted.nonzero()[:, 1], wanted.sum(1)
        out, back = counts.tolist(), swapped(counts).tolist()
        their_ids = sent(ids[leaving], out, back).flatten() - world.rank * own
        their_weights = send(weights.index_select(0, leaving), out, back).flatten()
        arrived = send(x.index_select(0, leaving), out, back)
        entries = ((their_ids >= 0) & (their_ids < own)).nonzero()[:, 0]
        buckets, order = their_ids[entries].sort(stable=True)
        entries = entries[order]
        sources = entries // k
        rows, _ = arrived.index_select(0, sources), buckets.bincount(minlength=own)
        terms = rows * their_weights.index_select(0, entries)[:, None]
        sums = torch.zeros_like(arrived).index_add_(0, sources, terms)
        return torch.zeros_like(x).index_add_(0, leaving, send(sums, back, out))

    def both_passes(layer: Callable[[], Tensor]) -> Any:
        result = layer()
        return result, torch.autograd.grad(result, [x, weights], upstream)

    return partial(both_passes, ours), partial(both_passes, baseline)


WORKLOADS: dict[str, Callable[[riffle.Group, int], Pair]] = {
    "small": small,
    "small-out": small_out,
    "small-async": small_async,
    "gradient": gradient,
    "frozen": frozen,
    "compiled-halo": compiled_halo,
    "compiled-small": compiled_small,
    "experts-decode": partial(experts, 24, 6),
    "experts-top2": partial(experts, 3000, 2),
    "experts-top6": partial(experts, 3000, 6),
}


def main() -> None:
    names = list(WORKLOADS)
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--rounds", type=int, default=15, help="of which the median counts")
    parser.add_argument("--shrink", type=int, default=1, help="divides the sizes by this")
    options = parser.parse_args()
    world = riffle.world()
    torch.manual_seed(world.rank)
    torch.set_num_threads(1)
    if world.rank == 0:
        print(f"{'workload':16}{'riffle (us)':>14}{'baseline (us)':>14}{'faster':>9}")
    for name in options.only:
        ours, baseline = WORKLOADS[name](world, options.shrink)
        torch.testing.assert_close(ours(), baseline(), rtol=1e-4, atol=1e-4)
        mine, theirs = medians(world, [ours, baseline], options.rounds)
        if world.rank == 0:
            times = f"{1e6 * mine:14.1f}{1e6 * theirs:14.1f}"
            print(f"{name:16}{times}{theirs / mine:8.2f}x", flush=True)


if __name__ == "__main__":
    main()
