"""The wording of the errors that the package itself raises."""

from __future__ import annotations

from ._core import Error, InvalidArgument, rank_of_caller
from ._tracing import is_compiling


def refusal(call: str, reason: str, kind: type[Error] = InvalidArgument) -> Error:
    """An error that names the call and the rank. `call` may be the name of an `Operation`."""
    # Asking for the rank would break the graph, and PyTorch would report that and not the reason.
    rank = "" if is_compiling() else rank_of_caller()
    return kind(f"riffle.{call.partition(' ')[0]}: {reason}{rank}")
