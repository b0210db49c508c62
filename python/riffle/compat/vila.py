"""VILA's helpers for sequence parallelism. None of them needs MPI."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import riffle
from riffle import Remainder, Sharding

__all__ = [
    "extract_local_from_list",
    "extract_local_from_list_zigzag",
    "extract_local_input_ids",
    "extract_local_position_ids",
    "extract_local_zigzag",
]

Item = TypeVar("Item")


def _run_of(values: Any, sharding: Sharding, rank: int) -> Any:
    begin, size = (sharding.segments(rank) or [(0, 0)])[0]
    return values[begin : begin + size]


def extract_local_zigzag(value: Any, rank: int, world_size: int, device: Any, dim: int = 1) -> Any:
    """A rank's zigzag part of a tensor, on that device."""
    sharding = Sharding.zigzag(value.shape[dim], world_size, Remainder.tail)
    return riffle.shard(sharding, rank, value, dim).to(device)


def extract_local_from_list(value_list: Any, sp_rank: int, sp_size: int) -> Any:
    """A rank's block of a list of anything."""
    return _run_of(value_list, Sharding.blocks(len(value_list), sp_size), sp_rank)


def extract_local_from_list_zigzag(
    value_list: Sequence[Item], sp_rank: int, sp_size: int
) -> list[Item]:
    """A rank's zigzag part of a list of anything."""
    return [value_list[i] for i in Sharding.zigzag(len(value_list), sp_size).indices(sp_rank)]


def extract_local_input_ids(
    input_ids: Any,
    image_positions: Iterable[int],
    sp_rank: int,
    sp_size: int,
    bos_token_id: int = 1,
    image_token_len: int = 3,
) -> Any:
    """A rank's tokens, from its first image up to the next rank's.

    The last two parameters are accepted, and do not change the result.
    """
    sharding = Sharding.at_markers(len(input_ids), image_positions, sp_size)
    return _run_of(input_ids, sharding, sp_rank)


def extract_local_position_ids(
    input_ids: Any,
    image_positions: Iterable[int],
    image_ids: Iterable[int],
    sp_rank: int,
    sp_size: int,
    image_token_len: int = 198,
) -> Any:
    """The same, once each image has become `image_token_len` more tokens."""
    pairs = zip(image_positions, image_ids, strict=True)
    markers = [int(position) + int(image) * image_token_len for position, image in pairs]
    return extract_local_input_ids(input_ids, markers, sp_rank, sp_size)
