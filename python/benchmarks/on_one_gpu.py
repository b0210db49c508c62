"""Times Riffle's Python calls on one rank, beside the PyTorch calls that make the same copies.

Each sample is a burst of calls with one wait at its end, so it shows whichever is slower: the
kernels, or the host that queues them.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

import riffle

Call = Callable[..., Tensor]


def workloads(world: riffle.Group, rows: int, device: str) -> Iterator[tuple[str, Call, Call]]:
    """A name, Riffle's call and PyTorch's. Both take `out=`."""
    x = torch.randn(rows, 1024, device=device, dtype=torch.bfloat16)
    chunks = x.chunk(8)
    zigzag = riffle.Sharding.zigzag(rows, 4)
    yield "shard", partial(riffle.shard, zigzag, 1, x), partial(torch.cat, [chunks[1], chunks[6]])
    halves = riffle.Sharding.from_segments(rows, [[(rows // 2, rows // 2), (0, rows // 2)]])
    yield "unshard", partial(riffle.unshard, world, halves, x), partial(torch.cat, x.chunk(2)[::-1])
    order = torch.randperm(rows, device=device)
    route = riffle.Route.by_request(world, riffle.Sharding.blocks(rows, 1), order)
    yield (
        "exchange",
        partial(riffle.exchange, world, route, x),
        partial(torch.index_select, x, 0, order),
    )
    yield from experts(world, x[: max(rows // 8, 1)])


def experts(world: riffle.Group, x: Tensor) -> Iterator[tuple[str, Call, Call]]:
    """Each token goes to 4 of 64 experts. Its values and weights are such that sums are exact."""
    x = x.sign()
    ids = torch.rand(len(x), 64, device=x.device).topk(4).indices
    weights = (ids % 4).to(x.dtype)
    buckets = riffle.Sharding.blocks(64, 1)
    route = riffle.Route.by_buckets(world, buckets, ids)
    rows, order = riffle.exchange(world, route, x), ids.flatten().argsort(stable=True)

    def dispatch(out: Tensor | None = None) -> Any:
        return riffle.exchange(world, riffle.Route.by_buckets(world, buckets, ids), x, out=out)

    def sort_and_select(out: Tensor | None = None) -> Tensor:
        return torch.index_select(x, 0, ids.flatten().argsort(stable=True) // 4, out=out)

    def combine(out: Tensor | None = None) -> Any:
        zeros = None if out is None else out.zero_()
        return riffle.exchange_back(world, route, rows, weights=weights, out=zeros)

    def scale_and_add(out: Tensor | None = None) -> Tensor:
        zeros = torch.zeros_like(x) if out is None else out.zero_()
        return zeros.index_add_(0, order // 4, rows * weights.flatten()[order, None])

    yield "dispatch", dispatch, sort_and_select
    yield "combine", combine, scale_and_add


def seconds_for(call: Call, out: Tensor, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        call(out=out)
    if out.is_cuda:
        torch.cuda.synchronize()
    return (time.perf_counter() - start) / calls


def main(options: argparse.Namespace, world: riffle.Group) -> None:
    print(f"{'call':10}{'rows':>8}{'Riffle (us)':>13}{'PyTorch (us)':>14}{'faster':>9}")
    for rows in options.rows:
        for name, own, baseline in workloads(world, rows, options.device):
            out = baseline()
            torch.testing.assert_close(own(), out, rtol=0, atol=0)
            samples = [[seconds_for(call, out, 20) for call in (own, baseline)] for _ in range(9)]
            ours, theirs = map(statistics.median, zip(*samples, strict=True))
            print(f"{name:10}{rows:8}{1e6 * ours:13.1f}{1e6 * theirs:14.1f}{theirs / ours:8.2f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    parser.add_argument(
        "--rows", type=int, nargs="+", default=[64, 131072], help="of 2 KiB, in eights"
    )
    riffle.launch(partial(main, parser.parse_args()), ranks=1)
