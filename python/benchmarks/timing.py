"""How the benchmarks time their contenders."""

import random
import statistics
import time
from collections.abc import Callable
from typing import Any

import riffle


def seconds_for(world: riffle.Group, run: Callable[[], Any], calls: int) -> float:
    riffle.barrier(world)
    start = time.perf_counter()
    for _ in range(calls):
        run()
    return float(riffle.all_reduce(world, (time.perf_counter() - start) / calls, riffle.Op.max))


def medians(world: riffle.Group, contenders: list[Callable[[], Any]], rounds: int) -> list[float]:
    """Each one's seconds on the slowest rank, in shuffled turns."""
    # As in riffle-bench, short calls are timed in bursts, after a call that warms the cache.
    once = [min(seconds_for(world, run, 1), seconds_for(world, run, 1)) for run in contenders]
    calls = [max(int(5e-3 / seconds), 1) for seconds in once]
    samples: list[list[float]] = [[] for _ in contenders]
    order = random.Random(0)
    for _ in range(rounds):
        for i in order.sample(range(len(contenders)), len(contenders)):
            if calls[i] > 1:
                contenders[i]()
            samples[i].append(seconds_for(world, contenders[i], calls[i]))
    return [statistics.median(times) for times in samples]
