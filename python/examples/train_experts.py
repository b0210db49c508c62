"""Trains a mixture of experts, whose layer is compiled as one graph.

    torchrun --standalone --nproc-per-node=4 python/examples/train_experts.py

Each rank has some of the tokens and some of the experts. The losses are those of one process.
"""

import argparse

import torch
from torch import Tensor, nn

import riffle

TOKENS, WIDTH, EXPERTS, CHOICES, BLOCK = 96, 16, 8, 2, 8
#: Enough even if all tokens choose one rank's experts.
CAPACITY = TOKENS * CHOICES + EXPERTS * BLOCK


class Mixture(nn.Module):
    def __init__(self, group: riffle.Group) -> None:
        super().__init__()
        self.group, self.experts = group, riffle.Sharding.blocks(EXPERTS, group.size)
        self.gate = nn.Linear(WIDTH, EXPERTS)
        weights = torch.randn(2, EXPERTS, WIDTH, WIDTH) / WIDTH**0.5
        self.weights = nn.Parameter(riffle.shard(self.experts, group.rank, weights, dim=1))

    def forward(self, x: Tensor) -> Tensor:
        scores, ids = self.gate(x).softmax(1).topk(CHOICES)
        route = riffle.Route.by_buckets(
            self.group, self.experts, ids, align=BLOCK, capacity=CAPACITY
        )
        rows = riffle.exchange(self.group, route, x)
        results = self.apply_experts(rows, route.bucket_offsets())
        mixed: Tensor = riffle.exchange_back(self.group, route, results, weights=scores)
        return mixed

    def apply_experts(self, rows: Tensor, offsets: Tensor) -> Tensor:
        """Buckets are aligned, so each block of rows has one expert."""
        starts = torch.arange(0, CAPACITY, BLOCK, device=rows.device)
        up, down = self.weights[:, (starts[:, None] >= offsets[1:-1]).sum(1)]
        return torch.flatten(torch.tanh(rows.view(-1, BLOCK, WIDTH) @ up) @ down, 0, 1)


def train(steps: int, world: riffle.Group) -> None:
    if world.size > EXPERTS:
        raise SystemExit(f"there are only {EXPERTS} experts for {world.size} ranks")
    device = torch.device("cpu") if world.device < 0 else torch.device("cuda", world.device)
    torch.manual_seed(0)
    model = Mixture(world).to(device)
    model.compile(fullgraph=True)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.3, momentum=0.9)
    tokens = riffle.Sharding.blocks(TOKENS, world.size)
    for step in range(steps):
        batch = torch.randn(TOKENS, WIDTH, generator=torch.Generator().manual_seed(step))
        x = riffle.shard(tokens, world.rank, batch).to(device)
        loss = (model(x) - x.roll(1, 1).tanh()).square().sum() / TOKENS
        optimizer.zero_grad()
        loss.backward()
        # Only the gate is on every rank.
        sums = [loss.detach(), *(parameter.grad for parameter in model.gate.parameters())]
        riffle.all_reduce(world, sums, out=sums)
        optimizer.step()
        if world.rank == 0:
            print(f"step {step}: loss {sums[0]:.6f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=20)
    train(parser.parse_args().steps, riffle.world())
