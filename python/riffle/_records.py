"""NumPy's records, dates, strings and other types that the library moves as bytes."""

from __future__ import annotations

import zlib
from functools import lru_cache
from typing import Any

import numpy as np


def type_hash(x: np.ndarray[Any, Any], is_written: bool) -> int:
    """What ranks compare in place of the dtype. An error continues "output 0 ..."."""
    if is_written and _owner_of(x).dtype != x.dtype and _has_gaps(x.dtype):
        raise ValueError(
            "is a view of some fields of a record, whose other fields would be overwritten; "
            'pass a list of single fields, such as [p["x"], p["v"]]'
        )
    return _hash_of(x.dtype)


def _owner_of(x: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    while isinstance(x.base, np.ndarray):
        x = x.base
    return x


def _has_gaps(dtype: np.dtype[Any]) -> bool:
    names = dtype.names
    return names is not None and sum(dtype[name].itemsize for name in names) < dtype.itemsize


@lru_cache
def _hash_of(dtype: np.dtype[Any]) -> int:
    """Plain bytes, as of the dtype "V24", have the 0 of a struct in C++, C or Fortran."""
    if dtype == np.dtype((np.void, dtype.itemsize)):
        return 0
    return zlib.crc32(repr(_layout(dtype)).encode())


def _layout(dtype: np.dtype[Any]) -> object:
    """It leaves out what does not change the meaning of the bytes, such as the flag `aligned`."""
    if dtype.subdtype is not None:
        return _layout(dtype.base), dtype.shape
    if dtype.fields is not None:
        return [(name, field[1], _layout(field[0])) for name, field in dtype.fields.items()]
    return dtype.name, dtype.str
