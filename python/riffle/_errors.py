"""The wording of the errors that the package itself raises."""

from __future__ import annotations

from typing import Any

from ._core import Error, InvalidArgument, rank_of_caller


def refusal(call: str, reason: str, kind: type[Error] = InvalidArgument) -> Error:
    """An error that names the call and the rank. `call` may be the name of an `Operation`."""
    from ._modes import is_compiling

    # Asking for the rank would break the graph, and PyTorch would report that and not the reason.
    rank = "" if is_compiling() else rank_of_caller()
    return kind(f"riffle.{call.partition(' ')[0]}: {reason}{rank}")


def tracer(call: str) -> Any:
    """The module that puts calls in a compiled graph, unless PyTorch is too old for that."""
    from ._torch import untraced

    if not untraced.can_compile:
        untraced.refuse_to_compile(call)
    from ._torch import compiled

    return compiled
