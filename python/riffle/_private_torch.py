"""The private names of PyTorch that Riffle uses, each with the reason that no public one serves.

Call these only once the program has imported PyTorch. `_torch/repairs.py` has those it changes.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

# Every call.


def for_each_call() -> tuple[Any, ...]:
    """What the module in C++ asks of each tensor.

    `increment_version` and `jit.is_tracing` are Python functions round the first two, and would add
    a tenth to a small call. Nothing public counts the dispatch modes, or says whether a transform
    is on, or forward mode, or a profiler. The last two are the names of those attributes, of
    `forward_ad` and of `autograd.profiler`.
    """
    core = sys.modules["torch"]._C
    names = sys.intern("_current_level"), sys.intern("_is_profiler_enabled")
    modes = core._len_torch_dispatch_stack, core._are_functorch_transforms_active
    return core._increment_version, core._is_tracing, *modes, *names


def is_in_forward_mode() -> bool:
    """`unpack_dual` would have to be asked about each tensor, and cannot be compiled."""
    from torch.autograd.forward_ad import _current_level

    return _current_level >= 0


def is_checkpointing_selectively() -> bool:
    """In its first pass or its second. Nothing public lists the dispatch modes."""
    torch = sys.modules.get("torch")
    if torch is None or (count := torch._C._len_torch_dispatch_stack()) == 0:
        return False
    names = {type(torch._C._get_dispatch_stack_at(i)).__name__ for i in range(count)}
    return not names.isdisjoint(("_CachingTorchDispatchMode", "_CachedTorchDispatchMode"))


def raw_apply(function: Any) -> Callable[..., Any]:
    """`Function.apply`, without the Python round it that serves transforms."""
    apply: Callable[..., Any] = super(sys.modules["torch"].autograd.Function, function).apply
    return apply


def raw_stream_getter(device: int) -> Callable[[], int]:
    """The public `current_stream` takes several microseconds."""
    return partial(sys.modules["torch"]._C._cuda_getCurrentRawStream, device)


# Memory. Nothing public tells what a view is a view of, or who else uses a storage.


def base_of(tensor: Any) -> Any:
    """The tensor that it is a view of, or itself."""
    return tensor if tensor._base is None else tensor._base


def traced_base_of(tensor: Any) -> Any:
    """The same within a graph, where the compiler also follows the views of inference mode."""
    base = getattr(tensor, "_inference_mode_base", None)
    return base_of(tensor) if base is None else base


def is_zero_tensor(tensor: Any) -> bool:
    """Autograd makes these. They look like any other, but have no memory."""
    return bool(tensor._is_zerotensor())


def holders_of_tensor(tensor: Any) -> int:
    """Those in C++, such as its views, or the parameter whose gradient it is."""
    return int(tensor._use_count()) - 1


def use_counts(storages: list[Any]) -> Callable[[], Iterator[int]]:
    """A quick way to count, for each storage, its tensors and its own object.

    An old PyTorch cannot say, and is taken to have many.
    """
    count = getattr(sys.modules["torch"]._C, "_storage_Use_Count", lambda _: sys.maxsize)
    return partial(map, count, [storage._cdata for storage in storages])


def holders_of_storage(storage: Any) -> int:
    """The tensors that use it."""
    return next(use_counts([storage])()) - 1


def swap_memory(storage: Any, other: Any) -> None:
    """The only way to own a storage's memory for a while, against `resize_` on any of its views."""
    storage._swap_data_ptr_(other)


def can_swap_memory() -> bool:
    """PyTorch 2.10 and 2.11 cannot."""
    return hasattr(sys.modules["torch"].UntypedStorage, "_swap_data_ptr_")


# torch.func, which has no public way to tell a function that it is being transformed.


def is_transformed() -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and torch._C._are_functorch_transforms_active()


def without_derivatives(tensor: Any) -> Any:
    """What `grad` and `jvp` have wrapped. `debug_unwrap` would also expose a `vmap`'s batch."""
    functorch = sys.modules["torch"]._C._functorch
    while functorch.is_gradtrackingtensor(tensor):
        tensor = functorch.get_unwrapped(tensor)
    return tensor


def is_batched(tensor: Any) -> bool:
    return bool(sys.modules["torch"]._C._functorch.is_batchedtensor(tensor))


def is_batched_by_autograd(tensor: Any) -> bool:
    """By the older `vmap`, which no custom function can take part in."""
    return bool(sys.modules["torch"]._C._functorch.is_legacy_batchedtensor(tensor))


def empty_batches() -> Iterator[Any]:
    """For each `vmap` that is under way, a tensor without elements that has its batch axis."""
    torch = sys.modules["torch"]
    functorch = torch._C._functorch
    for transform in functorch.get_interpreter_stack() or []:
        if transform.key() == functorch.TransformType.Vmap:
            size = functorch.CVmapInterpreterPtr(transform).batchSize()
            with torch._C._DisableFuncTorch():
                empty = torch.empty(size, 0, device="cpu")
                batch = functorch._add_batch_dim(empty, 0, transform.level())
            yield batch


# torch.compile.


def may_be_compiling() -> bool:
    """Asking anything public would import the compiler, which takes seconds."""
    return "torch._dynamo" in sys.modules


def keep_in_order(library: Any, name: str) -> None:
    """`register_effect` is public, but only for a `custom_op`, and not the type of its argument."""
    library._register_effectful_op(name, sys.modules["torch"]._library.effects.EffectType.ORDERED)


def checkpoint_mode() -> Any:
    """The mode by which a compiled checkpoint chooses what to keep. Nothing public tells it."""
    return sys.modules["torch"].utils.checkpoint._CachingTorchDispatchMode


def is_fake(tensor: Any) -> bool:
    """Whether the compiler is tracing it, and has not yet removed changes in place."""
    return type(tensor) is sys.modules["torch"]._subclasses.FakeTensor
