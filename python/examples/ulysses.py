"""Ulysses attention on packed documents, forward and backward, checked against one rank.

    python python/examples/ulysses.py [RANKS]

Each rank holds part of the sequence. Attention needs whole documents, so one all-to-all trades a
share of the tokens for a share of the heads, and another trades back.
"""

import sys

import torch
from torch import Tensor

import riffle

CU_SEQLENS = [0, 37, 50, 150, 211]
HEADS = 5


def attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """Causal attention within each document, on [heads, tokens, features]."""
    lengths = torch.tensor(CU_SEQLENS).diff().tolist()
    documents = zip(*(torch.split(x, lengths, 1) for x in (q, k, v)), strict=True)
    attention = torch.nn.functional.scaled_dot_product_attention
    return torch.cat([attention(q, k, v, is_causal=True) for q, k, v in documents], 1)


def main(world: riffle.Group) -> None:
    torch.manual_seed(0)
    whole = [torch.randn(HEADS, CU_SEQLENS[-1], 16, requires_grad=True) for _ in "qkv"]
    tokens = riffle.Sharding.zigzag_documents(CU_SEQLENS, world.size, riffle.Remainder.rotate)
    heads = riffle.Sharding.blocks(HEADS, world.size)
    mine = [riffle.shard(tokens, world.rank, x.detach(), dim=1).requires_grad_() for x in whole]

    q, k, v = riffle.all_to_all(world, heads, tokens, mine, split_dim=0, concat_dim=1)
    out = riffle.all_to_all(world, tokens, heads, attend(q, k, v), split_dim=1, concat_dim=0)
    out.square().sum().backward()

    expected = attend(*whole)
    torch.autograd.backward(expected.square().sum())
    results = riffle.unshard(world, tokens, [out.detach(), *(x.grad for x in mine)], dim=1)
    torch.testing.assert_close(results, [expected, *(x.grad for x in whole)])
    if world.rank == 0:
        print(f"The result and the gradients on {world.size} ranks agree with those on one")


if __name__ == "__main__":
    riffle.launch(main, ranks=int(sys.argv[1]) if len(sys.argv) > 1 else None)
