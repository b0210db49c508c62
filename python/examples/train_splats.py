"""Fits a few thousand Gaussians to a generated picture, on the CPU.

    python python/examples/train_splats.py --ranks 2

Each rank owns some of the splats, and draws a band of the picture. In every step, splats go to the
ranks whose bands they touch, and autograd brings their gradients back. Now and then the splats that
fit worst are split, and all are shared out evenly again, together with the optimiser's state.
"""

import argparse
import math
from functools import partial

import torch
from PIL import Image
from torch import Tensor

import riffle

HEIGHT, WIDTH = 120, 160
#: A splat covers the pixels that are at most this far from its centre.
REACH = 6
FIRST_SPLATS = 1200
#: Each parameter's learning rate.
RATES = {"means": 0.15, "scales": 0.06, "angles": 0.06, "colours": 0.015}

Splats = dict[str, Tensor]


def make_target() -> Tensor:
    """A flower of nine petals, before a sunset."""
    y, x = torch.meshgrid(torch.arange(HEIGHT) + 0.5, torch.arange(WIDTH) + 0.5, indexing="ij")
    place = torch.complex(x - WIDTH / 2, y - HEIGHT / 2) / HEIGHT * 2
    radius, angle = place.abs()[..., None], place.angle()[..., None]
    picture = torch.lerp(
        torch.tensor([0.1, 0.1, 0.4]), torch.tensor([1, 0.6, 0.3]), y[..., None] / HEIGHT
    )
    for size, turn, colour in (
        (0.9, 0, [0.9, 0.2, 0.5]),
        (0.6, 3, [1, 0.9, 0.9]),
        (0.25, 0, [1, 0.8, 0]),
    ):
        edge = size * (0.8 + 0.2 * torch.cos(9 * angle + turn))
        shade = torch.tensor(colour) * (0.6 + 0.4 * radius / size)
        picture = torch.lerp(picture, shade, torch.sigmoid((edge - radius) * 80))
    return picture


def first_splats(world: riffle.Group) -> Splats:
    """The same on any number of ranks, each of which keeps its share."""
    torch.manual_seed(0)
    everything = {
        "means": torch.rand(FIRST_SPLATS, 2) * torch.tensor([WIDTH, HEIGHT]),
        "scales": torch.ones(FIRST_SPLATS, 2),
        "angles": torch.rand(FIRST_SPLATS) * math.pi,
        "colours": torch.full((FIRST_SPLATS, 3), 0.1),
    }
    shares = riffle.Sharding.blocks(FIRST_SPLATS, world.size)
    return {
        name: riffle.shard(shares, world.rank, x).requires_grad_() for name, x in everything.items()
    }


def widths_of(scales: Tensor) -> Tensor:
    return 0.4 + 2.2 * torch.sigmoid(scales)


def draw(splats: list[Tensor], top: int, rows: int) -> Tensor:
    """Adds up the splats' colours, on that band of the picture."""
    means, scales, angles, colours = splats
    offsets = torch.arange(-REACH, REACH + 1)
    centres = means.detach().floor().long()
    x = centres[:, 0, None, None] + offsets[None, None, :]
    y = centres[:, 1, None, None] + offsets[None, :, None]
    dx, dy = x + 0.5 - means[:, 0, None, None], y + 0.5 - means[:, 1, None, None]
    cos, sin, widths = angles.cos()[:, None, None], angles.sin()[:, None, None], widths_of(scales)
    along = (cos * dx + sin * dy) / widths[:, 0, None, None]
    across = (cos * dy - sin * dx) / widths[:, 1, None, None]
    weights = torch.exp(-0.5 * (along.square() + across.square()))
    # What falls outside the band goes to a pixel past its end.
    is_inside = (x >= 0) & (x < WIDTH) & (y >= top) & (y < top + rows)
    pixels = torch.where(is_inside, (y - top) * WIDTH + x, rows * WIDTH).flatten()
    channels = [
        torch.zeros(rows * WIDTH + 1).scatter_add(0, pixels, (weights * c[:, None, None]).flatten())
        for c in colours.unbind(1)
    ]
    return torch.stack(channels, 1)[:-1].reshape(rows, WIDTH, 3)


def render(world: riffle.Group, bands: riffle.Sharding, splats: Splats) -> Tensor:
    tops, sizes = torch.tensor([bands.segments(rank)[0] for rank in range(world.size)]).T
    centres = splats["means"].detach()[:, 1, None].floor()
    touches = (centres + REACH >= tops) & (centres - REACH < tops + sizes)
    rows, ranks = touches.nonzero().T
    route = riffle.Route.by_pairs(world, len(touches), rows, ranks)
    visible = riffle.exchange(world, route, list(splats.values()))
    return draw(visible, *bands.segments(world.rank)[0])


def make_optimiser(splats: Splats) -> torch.optim.Adam:
    groups = [{"params": [x], "lr": RATES[name]} for name, x in splats.items()]
    return torch.optim.Adam(groups, eps=1e-12)


@torch.no_grad()
def densify(
    world: riffle.Group, splats: Splats, optimiser: torch.optim.Adam
) -> tuple[Splats, torch.optim.Adam]:
    """Splits each splat that is pulled harder than the mean, and then evens the ranks out."""
    pull = optimiser.state[splats["means"]]["exp_avg_sq"].sum(1).sqrt()
    splits = pull > riffle.all_reduce(world, pull.sum()) / riffle.all_reduce(world, len(pull))
    parents = torch.arange(len(pull)).repeat_interleave(1 + splits)
    grown = {name: x[parents] for name, x in splats.items()}
    # The two halves move apart along the splat's first axis.
    is_second = torch.cat([torch.tensor([False]), parents[1:] == parents[:-1]])
    steps = splits[parents] * torch.where(is_second, 0.5, -0.5) * widths_of(grown["scales"])[:, 0]
    grown["means"] += steps[:, None] * torch.stack(
        [grown["angles"].cos(), grown["angles"].sin()], 1
    )
    grown["colours"][splits[parents]] /= 2

    route = riffle.Route.balanced(world, torch.ones(len(parents)))
    states = {}
    for name, old in splats.items():
        state = optimiser.state[old]
        rows = [grown[name], state["exp_avg"][parents], state["exp_avg_sq"][parents]]
        grown[name], state["exp_avg"], state["exp_avg_sq"] = riffle.exchange(world, route, rows)
        states[grown[name].requires_grad_()] = state
    optimiser = make_optimiser(grown)
    optimiser.state.update(states)
    return grown, optimiser


def train(options: argparse.Namespace, world: riffle.Group) -> None:
    # Sums come in another order on another number of ranks, and doubles keep that from showing.
    torch.set_default_dtype(torch.float64)
    bands = riffle.Sharding.blocks(HEIGHT, world.size)
    target = riffle.shard(bands, world.rank, make_target())
    splats = first_splats(world)
    optimiser = make_optimiser(splats)
    period = max(options.steps // 10, 1)
    for step in range(options.steps + 1):
        band = render(world, bands, splats)
        loss = (band - target).square().sum() / (HEIGHT * WIDTH * 3)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        for group, rate in zip(optimiser.param_groups, RATES.values(), strict=True):
            group["lr"] = rate * min(1, 3 * (1 - step / (options.steps + 1)))
        optimiser.step()
        if step % period != 0:
            continue
        total = riffle.all_reduce(world, loss.item())
        count = riffle.all_reduce(world, len(splats["means"]))
        if world.rank == 0:
            print(f"step {step:4}: {count} splats, loss {total:.6e}", flush=True)
        if step in (2 * period, 3 * period, 4 * period):
            splats, optimiser = densify(world, splats, optimiser)

    picture = riffle.gather(world, bands, (255 * band.detach().clamp(0, 1)).byte(), root=0)
    if world.rank == 0:
        Image.fromarray(picture.numpy()).save(options.out)
        print(f"Wrote {options.out}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--ranks", type=int, help="how many to start, unless a launcher has")
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--out", default="splats.png", help="the picture to write")
    arguments = parser.parse_args()
    if arguments.steps < 0:
        parser.error("--steps must not be negative")
    riffle.launch(partial(train, arguments), arguments.ranks)
