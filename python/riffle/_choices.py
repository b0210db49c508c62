"""Arguments that choose among a few ways."""

from __future__ import annotations

from enum import Enum, EnumMeta
from typing import Any, Literal, TypeVar

from . import _core
from ._errors import refusal
from ._operation import Operation

Backward = Literal["sum", "slice"]
Choice = TypeVar("Choice", bound=Enum)
# PyTorch 2.10 can trace a dictionary, but not the members of an enumeration.
MEMBERS: dict[str, dict[str, Any]] = {
    kind.__name__: dict(kind.__members__)
    for kind in vars(_core).values()
    if isinstance(kind, EnumMeta)
}


class ByBackward(dict[str, Operation]):
    """The two records of a call that takes `backward=`."""

    def __missing__(self, backward: str) -> Operation:
        raise refusal(self["sum"].name, f'backward is {backward!r}, and must be "sum" or "slice"')


def chosen(call: str, kind: type[Choice], value: Choice | str) -> Choice:
    """A string stands for the value of that name."""
    if not isinstance(value, str):
        return value
    members = MEMBERS[kind.__name__]
    if value not in members:
        raise refusal(
            call, f"{value!r} is no {kind.__name__}, which is one of {', '.join(members)}"
        )
    choice: Choice = members[value]
    return choice
