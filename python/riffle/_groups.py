"""What every call on a group does with that group, before and after its own work."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from ._core import Error, Group, InvalidArgument, Peer
from ._errors import refusal
from ._tracing import is_compiling

Function = TypeVar("Function", bound=Callable[..., Any])
#: From a message's arguments after the group, the ranks that it goes to and comes from.
Peers = Callable[..., tuple[Any, Any]]


def as_group(call: str, group: Any) -> Group:
    """A process group, or a device mesh with one axis, stands for the group of its ranks."""
    if isinstance(group, Group):
        return group
    from ._with_torch import group_of

    return group_of(call, group)


def as_peer(call: str, peer: int) -> int:
    """MPICH has -1 for no rank, which is also what `rank - 1` gives on rank 0."""
    if peer is not Peer.no_rank and peer == -1:
        raise refusal(call, "the peer is -1, which is neither a rank nor riffle.no_rank")
    return peer


def _share(name: str, error: Exception, group: Group, is_building: bool, peers: Any) -> None:
    """Tells the ranks that would have heard of it, had the library itself refused the call."""
    if is_compiling() or (isinstance(error, Error) and not isinstance(error, InvalidArgument)):
        return
    reason = str(error)
    if not isinstance(error, Error):
        reason = str(refusal(name, f"{type(error).__name__}: {error}".splitlines()[0]))
    group._share_refusal(reason.encode(errors="backslashreplace").decode(), is_building, peers)


def _rank_or_none(peer: Any) -> int:
    is_rank = hasattr(peer, "__index__") and 0 <= operator.index(peer) < 2**31
    return operator.index(peer) if is_rank else Peer.no_rank


def on_group(function: Function, name: str, is_building: bool, peers: Peers | None) -> Function:
    """The function, whose first parameter is the group."""

    @wraps(function)
    def call(group: Any, *arguments: Any, **options: Any) -> Any:
        if type(group) is not Group:
            group = as_group(name, group)
        try:
            return function(group, *arguments, **options)
        except Exception as error:
            ends = (
                None if peers is None else tuple(map(_rank_or_none, peers(*arguments, **options)))
            )
            _share(name, error, group, is_building, ends)
            raise

    return cast(Function, call)


def collective(function: Function) -> Function:
    return on_group(function, function.__name__, False, None)


def message(peers: Peers) -> Callable[[Function], Function]:
    return lambda function: on_group(function, function.__name__, False, peers)
