"""What each call means, as a computation on one rank from the tensors of all ranks."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch

import riffle
from riffle import Grid, Op, Remainder, Route, Sharding, Stencil


@dataclass
class Meaning:
    #: The shape of a rank's input.
    shape: Callable
    #: The call, on one rank's input and with any keywords.
    call: Callable
    #: All ranks' results from all ranks' inputs.
    reference: Callable
    takes_out: bool = True


def inputs_of(meaning, ranks, device="cpu", dtype=torch.float64):
    """Small whole numbers, which differ between places and ranks."""
    shapes = [meaning.shape(r) for r in range(ranks)]
    numbers = [(torch.arange(math.prod(s)) * 7 + 3 * r) % 23 for r, s in enumerate(shapes)]
    return [x.reshape(s).to(device, dtype) for x, s in zip(numbers, shapes, strict=True)]


def part(sharding, rank, whole, dim):
    """Padding is zero."""
    padded = torch.cat([whole, whole.sum(dim, keepdim=True).to(whole.dtype) * 0], dim)
    slots = [i % padded.shape[dim] for i in sharding.indices(rank)]
    return padded.index_select(dim, torch.tensor(slots, dtype=torch.long, device=whole.device))


def joined(sharding, parts, dim):
    rows = [
        parts[sharding.owner(i)].select(dim, sharding.local_index(i))
        for i in range(sharding.length())
    ]
    return torch.stack(rows, dim)


def on_root(ranks, root, result):
    return [result if rank == root else None for rank in range(ranks)]


def slices(world):
    p, root = world.size, world.size - 1
    every = range(p)
    zigzag = Sharding.zigzag(7, p, Remainder.pad)
    # Rank 0 is empty, unless it is alone.
    uneven = Sharding.from_sizes([0] * (p - 1) + [7] if p < 3 else [0, 3, 4] + [0] * (p - 3))
    heads = Sharding.blocks(3, p)

    def sharded(sharding):
        return lambda r: (2, sharding.local_size(r))

    def parts(sharding, whole, dim=1):
        return [part(sharding, r, whole, dim) for r in every]

    return {
        "shard": Meaning(
            lambda r: (2, 7),
            lambda x, async_op=False, **k: riffle.shard(zigzag, world.rank, x, 1, **k),
            lambda xs: [part(zigzag, r, xs[r], 1) for r in every],
        ),
        "all_gather": Meaning(
            lambda r: (2, 3),
            lambda x, **k: riffle.all_gather(world, x, -1, **k),
            lambda xs: [torch.cat(xs, 1)] * p,
        ),
        "unshard": Meaning(
            sharded(zigzag),
            lambda x, **k: riffle.unshard(world, zigzag, x, dim=1, **k),
            lambda xs: [joined(zigzag, xs, 1)] * p,
        ),
        "reshard": Meaning(
            sharded(uneven),
            lambda x, **k: riffle.reshard(world, uneven, zigzag, x, 1, **k),
            lambda xs: parts(zigzag, joined(uneven, xs, 1)),
        ),
        "gather": Meaning(
            lambda r: (2, 2),
            lambda x, **k: riffle.gather(world, x, root, **k),
            lambda xs: on_root(p, root, torch.cat(xs)),
        ),
        "gather_sharded": Meaning(
            sharded(zigzag),
            lambda x, **k: riffle.gather(world, zigzag, x, root=0, dim=1, **k),
            lambda xs: on_root(p, 0, joined(zigzag, xs, 1)),
        ),
        "scatter": Meaning(
            lambda r: (2, 2 * p),
            lambda x, **k: riffle.scatter(world, x, root, 1, **k),
            lambda xs: xs[root].chunk(p, 1),
        ),
        "scatter_sharded": Meaning(
            lambda r: (2, 7),
            lambda x, **k: riffle.scatter(world, zigzag, x, root, 1, **k),
            lambda xs: parts(zigzag, xs[root]),
        ),
        "all_to_all": Meaning(
            lambda r: (2, p),
            lambda x, **k: riffle.all_to_all(world, x, 1, 0, **k),
            lambda xs: torch.cat(xs).chunk(p, 1),
        ),
        "all_to_all_sharded": Meaning(
            lambda r: (3, zigzag.local_size(r)),
            lambda x, **k: riffle.all_to_all(world, heads, zigzag, x, 0, 1, **k),
            lambda xs: parts(heads, joined(zigzag, xs, 1), 0),
        ),
        "broadcast": Meaning(
            lambda r: (3,),
            lambda x, **k: riffle.broadcast(world, x, root, **k),
            lambda xs: [xs[root]] * p,
            False,
        ),
        "shift": Meaning(
            lambda r: (3,),
            lambda x, **k: riffle.shift(world, x, **k),
            lambda xs: [xs[r - 1] for r in every],
        ),
        "send_recv": Meaning(
            lambda r: (3,),
            lambda x, **k: riffle.send_recv(
                world,
                x,
                world.rank + 1 if world.rank < root else riffle.no_rank,
                world.rank - 1 if world.rank > 0 else riffle.no_rank,
                **k,
            ),
            lambda xs: [xs[0] * 0, *xs[:-1]],
        ),
    }


def reductions(world):
    p, root = world.size, world.size - 1
    zigzag = Sharding.zigzag(5, p, Remainder.pad)
    return {
        "all_reduce": Meaning(
            lambda r: (3,),
            lambda x, **k: riffle.all_reduce(world, x, **k),
            lambda xs: [sum(xs)] * p,
        ),
        "average": Meaning(
            lambda r: (),
            lambda x, **k: riffle.all_reduce(world, x, Op.avg, **k),
            lambda xs: [sum(xs) / p] * p,
        ),
        "reduce": Meaning(
            lambda r: (3,),
            lambda x, **k: riffle.reduce(world, x, root, **k),
            lambda xs: on_root(p, root, sum(xs)),
        ),
        "reduce_scatter": Meaning(
            lambda r: (p, 2),
            lambda x, **k: riffle.reduce_scatter(world, x, Op.sum, **k),
            lambda xs: sum(xs).chunk(p),
        ),
        "reduce_scatter_sharded": Meaning(
            lambda r: (2, 5),
            lambda x, **k: riffle.reduce_scatter(world, zigzag, x, 1, **k),
            lambda xs: [part(zigzag, r, sum(xs), 1) for r in range(p)],
        ),
        "inclusive_scan": Meaning(
            lambda r: (2,),
            lambda x, **k: riffle.inclusive_scan(world, x, **k),
            lambda xs: [sum(xs[: r + 1]) for r in range(p)],
        ),
        "exclusive_scan": Meaning(
            lambda r: (2,),
            lambda x, **k: riffle.exclusive_scan(world, x, **k),
            lambda xs: [sum(xs[:r], xs[0] * 0) for r in range(p)],
        ),
    }


def rows(world):
    p = world.size
    every = range(p)
    blocks = Sharding.blocks(4, p)
    wanted = [[3, 0, 3] if r == p - 1 else [r % 4] * r for r in every]
    asked = Route.by_request(world, blocks, wanted[world.rank])
    # Row 1 stays, and the others go to the last rank.
    to_last = Route.by_destination(world, [p - 1, world.rank, p - 1])

    def summed_back(xs):
        whole = xs[0].new_zeros(2, 4)
        for x, positions in zip(xs, wanted, strict=True):
            whole = whole.index_add(
                1, torch.tensor(positions, dtype=torch.long, device=x.device), x
            )
        return [part(blocks, r, whole, 1) for r in every]

    def migrated(xs):
        arrivals = [x[0:3:2] for x in xs[:-1]]
        last = torch.cat([xs[-1][:3], *arrivals, xs[-1][2 * p + 1 :]])
        return [torch.cat([x[1:2], x[1:]]) for x in xs[:-1]] + [last]

    # Each rank's one particle is a ghost of the rank below, and rank 0's comes round the edge.
    ring = riffle.Domain.blocks([0], [p], [p]).periodic([True])
    ghosts = Route.to_ghosts(world, ring, torch.tensor([[world.rank + 0.25]]), 0.5)

    def with_ghosts(xs, period):
        above = [x[:1] for x in xs[1:]] + [xs[0][:1] + period]
        return [torch.cat([x[:1], ghost, x[2:]]) for x, ghost in zip(xs, above, strict=True)]

    return {
        "fill_ghosts": Meaning(
            lambda r: (3, 1),
            lambda x, **k: riffle.fill_ghosts(world, ghosts, x, **k),
            lambda xs: with_ghosts(xs, p),
            False,
        ),
        "fill_ghosts_of_fields": Meaning(
            lambda r: (3,),
            lambda x, **k: riffle.fill_ghosts(world, ghosts, None, x, **k),
            lambda xs: with_ghosts(xs, 0),
            False,
        ),
        "fold_ghosts": Meaning(
            lambda r: (3,),
            lambda x, **k: riffle.fold_ghosts(world, ghosts, x, **k),
            lambda xs: [torch.cat([x[:1] + xs[r - 1][1:2], x[1:]]) for r, x in enumerate(xs)],
            False,
        ),
        "exchange": Meaning(
            lambda r: (2, blocks.local_size(r)),
            lambda x, **k: riffle.exchange(world, asked, x, 1, **k),
            lambda xs: [torch.cat(xs, 1)[:, positions] for positions in wanted],
        ),
        "exchange_back": Meaning(
            lambda r: (2, len(wanted[r])),
            lambda x, **k: riffle.exchange_back(world, asked, x, dim=1, **k),
            summed_back,
        ),
        "migrate": Meaning(
            lambda r: (2 * p + 2,),
            lambda x, **k: riffle.migrate(world, to_last, x, **k),
            migrated,
            False,
        ),
    }


def grids(world):
    p = world.size
    every = range(p)
    slabs = Grid.blocks([2 * p, 2], [p, 1]).periodic([True, False]).with_halo([1, 1])
    pencils = Grid.blocks([2 * p, 2], [1, p])

    def whole_of(xs):
        return torch.cat([x[1:3, 1:3] for x in xs])

    def filled(xs):
        whole = whole_of(xs)
        middles = [whole[[(2 * r + i) % (2 * p) for i in range(-1, 3)]] for r in every]
        return [torch.cat([x[:, :1], m, x[:, 3:]], 1) for x, m in zip(xs, middles, strict=True)]

    def folded(xs):
        results = [x.clone() for x in xs]
        for r in every:
            results[r][1, 1:3] += xs[r - 1][3, 1:3]
            results[r][2, 1:3] += xs[(r + 1) % p][0, 1:3]
        return results

    def pencil(whole, r):
        box = pencils.box(r)
        return whole[:, box.begin[1] : box.end[1]].reshape(pencils.local_extents(r))

    return {
        "fill_halo": Meaning(
            lambda r: (4, 4), lambda x, **k: riffle.fill_halo(world, slabs, x, **k), filled, False
        ),
        "fold_halo": Meaning(
            lambda r: (4, 4),
            lambda x, **k: riffle.fold_halo(world, slabs, x, stencil=Stencil.star, **k),
            folded,
            False,
        ),
        "reshard_grid": Meaning(
            lambda r: (4, 4),
            lambda x, **k: riffle.reshard(world, slabs, pencils, x, **k),
            lambda xs: [pencil(whole_of(xs), r) for r in every],
        ),
        "gather_grid": Meaning(
            lambda r: (4, 4),
            lambda x, **k: riffle.gather(world, slabs, x, 0, **k),
            lambda xs: on_root(p, 0, whole_of(xs)),
        ),
        "scatter_grid": Meaning(
            lambda r: (2 * p, 2),
            lambda x, **k: riffle.scatter(world, slabs, x, 0, **k),
            lambda xs: [torch.nn.functional.pad(x, (1, 1, 1, 1)) for x in xs[0].chunk(p)],
        ),
    }


def all_meanings(world):
    return slices(world) | reductions(world) | rows(world) | grids(world)
