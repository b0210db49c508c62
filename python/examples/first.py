"""The first program of the manual."""

import numpy as np

import riffle


def main(world: riffle.Group) -> None:
    tokens = np.arange(4096)
    seq = riffle.Sharding.zigzag(len(tokens), world.size)
    mine = riffle.shard(seq, world.rank, tokens)
    whole = riffle.unshard(world, seq, 2 * mine)
    print(f"Rank {world.rank} holds {len(mine)} tokens, and sees all {len(whole)}")


if __name__ == "__main__":
    riffle.launch(main, ranks=2)
