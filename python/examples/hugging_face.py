"""Context parallelism in a causal model from Hugging Face, by ring attention on zigzag shards.

    python python/examples/hugging_face.py HuggingFaceTB/SmolLM2-135M-Instruct --ranks 4

It serves models with full causal attention and no dropout, and fails unless its loss and gradients
are those of the whole sequence on one rank.
"""

import argparse
from functools import partial
from typing import Any

import torch
import transformers
from torch import Tensor

import riffle


def ring_attention(
    world: riffle.Group,
    positions: Tensor,
    _: Any,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *__: Any,
    scaling: float,
    **___: Any,
) -> tuple[Tensor, None]:
    block, parts, masses = [k, v, positions], [], []
    for step in range(world.size):
        passing = riffle.shift(world, block, async_op=True) if step + 1 < world.size else None
        keys, values = (x.repeat_interleave(q.shape[1] // k.shape[1], 1) for x in block[:2])
        scores = (q @ keys.mT * scaling).masked_fill(positions[:, None] < block[2], -1e30)
        parts.append(scores.softmax(-1) @ values)
        masses.append(scores.logsumexp(-1, keepdim=True))
        block = passing.wait() if passing else block
    return (torch.stack(parts) * torch.stack(masses).softmax(0)).sum(0).transpose(1, 2), None


def own_loss(world: riffle.Group, model: Any, text: Tensor) -> Tensor:
    """This rank's share of the mean loss."""
    length = len(text) - 1
    tokens = riffle.Sharding.zigzag(length, world.size, riffle.Remainder.pad)
    whole = [text[:-1], text[1:], torch.arange(length, device=text.device)]
    words, labels, positions = riffle.shard(tokens, world.rank, whole, fill=[0, -100, length - 1])
    # The padding comes after all tokens, so that none of them attends to it.
    order = positions + (labels < 0)
    transformers.AttentionInterface.register("ring", partial(ring_attention, world, order))
    model.set_attn_implementation("ring")
    logits = model(words[None], position_ids=positions[None], use_cache=False).logits[0]
    return torch.nn.functional.cross_entropy(logits, labels, reduction="sum") / length


def main(options: argparse.Namespace, world: riffle.Group) -> None:
    model = transformers.AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32)
    torch.manual_seed(0)
    text = torch.randint(model.config.vocab_size, (options.length + 1,))
    alone = model(text[None], labels=text[None]).loss
    expected = [alone, *torch.autograd.grad(alone, list(model.parameters()))]
    loss = own_loss(world, model, text)
    gradients = torch.autograd.grad(loss, list(model.parameters()))
    sums = riffle.all_reduce(world, [loss.detach(), *gradients])
    torch.testing.assert_close(sums, expected, rtol=1e-3, atol=1e-4)
    if world.rank == 0:
        print(f"The loss is {sums[0]:.6f}, and its gradients agree with those of one rank")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", help="its name, or its folder")
    parser.add_argument("--length", type=int, default=101)
    parser.add_argument("--ranks", type=int, default=2)
    chosen = parser.parse_args()
    riffle.launch(partial(main, chosen), ranks=chosen.ranks)
