"""Trains a small transformer, compiled, with context parallelism beside data parallelism.

    torchrun --standalone --nproc-per-node=4 python/examples/train_transformer.py --context 2

The ranks form a mesh. Along one axis, `torch.distributed` gives each its own sequences. Along the
other, Riffle gives each a zigzag part of every sequence, which evens out the work of causal
attention. The losses are the same on any mesh.
"""

import argparse
import os

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.distributed.device_mesh import init_device_mesh
from torch.nn import functional

import riffle

VOCABULARY, LENGTH, WIDTH, HEADS, LAYERS, BATCH = 16, 62, 32, 4, 2, 8


class Block(nn.Module):
    def __init__(self, context: riffle.Group, tokens: riffle.Sharding) -> None:
        super().__init__()
        self.context, self.tokens = context, tokens
        self.project = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.merge = nn.Linear(WIDTH, WIDTH)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x: Tensor, may_attend: Tensor) -> Tensor:
        q, k, v = self.project(x).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        # A rank keeps its own queries, and needs the keys and the values of all tokens.
        k, v = riffle.unshard(self.context, self.tokens, [k, v], dim=2)
        attended = functional.scaled_dot_product_attention(q, k, v, may_attend)
        x = x + self.merge(attended.transpose(1, 2).flatten(2))
        result: Tensor = x + self.feed_forward(x)
        return result


class Transformer(nn.Module):
    def __init__(self, context: riffle.Group, tokens: riffle.Sharding) -> None:
        super().__init__()
        self.words = nn.Embedding(VOCABULARY, WIDTH)
        self.places = nn.Embedding(LENGTH, WIDTH)
        self.blocks = nn.ModuleList(Block(context, tokens) for _ in range(LAYERS))
        self.predict = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY))

    def forward(self, words: Tensor, positions: Tensor, targets: Tensor) -> Tensor:
        """The sum of the losses of this rank's tokens."""
        may_attend = positions[:, None] >= torch.arange(LENGTH, device=positions.device)
        x = self.words(words) + self.places(positions)
        for block in self.blocks:
            x = block(x, may_attend)
        loss: Tensor = functional.cross_entropy(self.predict(x).mT, targets, reduction="sum")
        return loss


def batch_for(step: int) -> Tensor:
    """Each sequence counts in a stride of its own, which only its earlier words reveal."""
    generator = torch.Generator().manual_seed(step)
    first, stride = torch.randint(1, 4, (2, BATCH, 1), generator=generator)
    return torch.remainder(first + stride * torch.arange(LENGTH + 1), VOCABULARY)


def train(context_ranks: int, steps: int, device: torch.device) -> None:
    ranks = dist.get_world_size()
    mesh = init_device_mesh(device.type, (ranks // context_ranks, context_ranks))
    context = riffle.Group.from_torch(mesh.get_group(1))
    assert context is not None
    sequences = riffle.Sharding.blocks(BATCH, mesh.size(0))
    tokens = riffle.Sharding.zigzag(LENGTH, context.size)
    positions = torch.tensor(tokens.indices(context.rank), device=device)

    torch.manual_seed(0)
    model = Transformer(context, tokens).to(device)
    model.compile(fullgraph=True)
    # Every rank has all the weights, so their gradients are averaged over the whole mesh.
    replica = nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    for step in range(steps):
        text = riffle.shard(sequences, mesh.get_local_rank(0), batch_for(step)).to(device)
        words, targets = riffle.shard(tokens, context.rank, [text[:, :-1], text[:, 1:]], dim=1)
        loss = replica(words, positions, targets) * ranks / (BATCH * LENGTH)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        mean = riffle.all_reduce(riffle.world(), loss.detach(), "avg")
        if dist.get_rank() == 0:
            print(f"step {step}: loss {mean.item():.6f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--context", type=int, default=1, help="the ranks that share a sequence")
    parser.add_argument("--steps", type=int, default=20)
    options = parser.parse_args()
    ranks = int(os.environ.get("WORLD_SIZE", 0))
    if ranks == 0:
        parser.error("start it with torchrun")
    if options.context < 1 or ranks % options.context != 0 or ranks > BATCH * options.context:
        parser.error(f"--context must divide the {ranks} ranks into at most {BATCH} groups")
    gpu = riffle.world().device
    device = torch.device("cpu") if gpu < 0 else torch.device("cuda", gpu)
    dist.init_process_group("gloo" if gpu < 0 else "nccl")
    train(options.context, options.steps, device)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
