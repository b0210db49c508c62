"""Times Riffle's Python calls beside torch.distributed over Gloo, in the same run.

The workloads are those of riffle-bench. Gloo gets its buffers beforehand, receives in place, and
copies a rank's own part directly. All contenders must first give the same result.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch.distributed as dist
from timing import medians
from torch import Tensor

import riffle


@dataclass
class Workload:
    #: Riffle's call, which takes `out=`.
    call: Callable[..., Any]
    #: Both this and the call write into `out`.
    gloo: Callable[[], None]
    out: list[Tensor]


def noise(*shape: int) -> Tensor:
    return torch.randint(-(2**15), 2**15, shape, dtype=torch.int16)


def finish(requests: list[Any]) -> None:
    for request in requests:
        request.wait()


def peers_of(world: riffle.Group) -> list[int]:
    return [rank for rank in range(world.size) if rank != world.rank]


def unshard(world: riffle.Group, shrink: int) -> Workload:
    sharding = riffle.Sharding.zigzag(32768 // shrink, world.size)
    local = noise(2, sharding.local_size(world.rank), 16, 128)
    out = noise(2, sharding.length(), 16, 128)

    def runs_of(rank: int) -> list[Tensor]:
        return [
            batch[begin : begin + size] for batch in out for begin, size in sharding.segments(rank)
        ]

    sizes = [size for _, size in sharding.segments(world.rank)]
    own = [run for batch in local for run in batch.split(sizes)]
    places = [runs_of(rank) for rank in range(world.size)]

    def gloo() -> None:
        requests = [dist.irecv(run, peer) for peer in peers_of(world) for run in places[peer]]
        requests += [dist.isend(run, peer) for peer in peers_of(world) for run in own]
        for place, run in zip(places[world.rank], own, strict=True):
            place.copy_(run)
        finish(requests)

    return Workload(partial(riffle.unshard, world, sharding, [local], 1), gloo, [out])


def ulysses(world: riffle.Group, shrink: int) -> Workload:
    tokens, heads = 16384 // shrink, 32 // world.size
    x = noise(1, tokens, heads * world.size, 128)
    out = noise(1, tokens * world.size, heads, 128)
    parts, places = x.chunk(world.size, 2), out.chunk(world.size, 1)
    packed = {peer: parts[peer].contiguous() for peer in peers_of(world)}

    def gloo() -> None:
        requests = [dist.irecv(places[peer], peer) for peer in packed]
        requests += [dist.isend(buffer.copy_(parts[peer]), peer) for peer, buffer in packed.items()]
        places[world.rank].copy_(parts[world.rank])
        finish(requests)

    return Workload(partial(riffle.all_to_all, world, [x], 2, 1), gloo, [out])


def splats(world: riffle.Group, shrink: int) -> Workload:
    count = 500_000 // shrink
    fields = [torch.rand(count, width) for width in (3, 4, 3, 1, 48)] + [torch.arange(count)]
    destinations = torch.randint(world.size, (count,))
    route = riffle.Route.by_destination(world, destinations)
    out = [field.new_empty(route.rows_out(), *field.shape[1:]) for field in fields]
    rows = [torch.nonzero(destinations == rank)[:, 0] for rank in range(world.size)]
    places = [torch.split(field, route.recv_counts()) for field in out]
    packed = [{peer: field[rows[peer]] for peer in peers_of(world)} for field in fields]

    def gloo() -> None:
        requests = [dist.irecv(place[peer], peer) for place in places for peer in peers_of(world)]
        for field, buffers in zip(fields, packed, strict=True):
            for peer, buffer in buffers.items():
                requests.append(
                    dist.isend(torch.index_select(field, 0, rows[peer], out=buffer), peer)
                )
        for field, place in zip(fields, places, strict=True):
            torch.index_select(field, 0, rows[world.rank], out=place[world.rank])
        finish(requests)

    return Workload(partial(riffle.exchange, world, route, fields), gloo, out)


def tiny(world: riffle.Group, _: int) -> Workload:
    x = torch.rand(4, dtype=torch.float64)
    out = x.new_empty(4 * world.size)
    places = list(out.chunk(world.size))
    return Workload(
        partial(riffle.all_gather, world, [x]), lambda: dist.all_gather(places, x), [out]
    )


def measure(world: riffle.Group, workload: Workload, rounds: int) -> list[float]:
    """The median times of Riffle with `out=`, of Riffle without it, and of Gloo."""
    contenders: list[Callable[[], Any]] = [
        partial(workload.call, out=workload.out),
        workload.call,
        workload.gloo,
    ]
    expected = workload.call()
    for run in contenders[::2]:
        for x in workload.out:
            x.zero_()
        run()
        torch.testing.assert_close(workload.out, expected, rtol=0, atol=0)
    return medians(world, contenders, rounds)


def main(options: argparse.Namespace, world: riffle.Group) -> None:
    torch.manual_seed(world.rank)
    riffle.init_torch_distributed(world, "gloo")
    if world.rank == 0:
        print(f"{'workload':10}{'out= (us)':>12}{'new (us)':>12}{'Gloo (us)':>12}{'faster':>9}")
    for make in (unshard, ulysses, splats, tiny):
        times = measure(world, make(world, options.shrink), options.rounds)
        if world.rank == 0:
            columns = "".join(f"{1e6 * seconds:12.1f}" for seconds in times)
            print(f"{make.__name__:10}{columns}{times[2] / times[0]:8.1f}x", flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=15, help="of which the median counts")
    parser.add_argument("--shrink", type=int, default=1, help="divides the sizes by this")
    arguments = parser.parse_args()
    riffle.launch(partial(main, arguments), arguments.ranks)
