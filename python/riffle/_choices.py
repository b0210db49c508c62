"""Arguments that choose among a few ways."""

from __future__ import annotations

from enum import Enum
from typing import Literal, TypeVar

from ._errors import refusal
from ._operation import Operation

Backward = Literal["sum", "slice"]
Choice = TypeVar("Choice", bound=Enum)


class ByBackward(dict[str, Operation]):
    """The two records of a call that takes `backward=`."""

    def __missing__(self, backward: str) -> Operation:
        raise refusal(self["sum"].name, f'backward is {backward!r}, and must be "sum" or "slice"')


def chosen(call: str, kind: type[Choice], value: Choice | str) -> Choice:
    """A string stands for the value of that name."""
    if not isinstance(value, str):
        return value
    if value not in kind.__members__:
        names = ", ".join(kind.__members__)
        raise refusal(call, f"{value!r} is no {kind.__name__}, which is one of {names}")
    return kind.__members__[value]
