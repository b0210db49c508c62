"""Every private name of PyTorch that Riffle uses, each with the reason that no public one serves.

Nothing here imports PyTorch, so call these only once the program has.
"""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from ._core import need_no_dispatch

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


class _Shortcut:
    def __init__(self, dispatch: Callable[..., Any], kernel: Callable[..., Any]) -> None:
        self.dispatch, self.kernel = dispatch, kernel

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if options or not need_no_dispatch(arguments):
            return self.dispatch(*arguments, **options)
        return self.kernel(*arguments)

    def __hash__(self) -> int:
        """It is also the operator's, which may be a key already."""
        return hash(self.dispatch)


def skip_needless_dispatch(operator: Any, kernel: Callable[..., Any]) -> None:
    """A graph runs on plain tensors, with autograd off. The dispatcher would still turn the
    arguments into C++ and back, which takes several times as long as a small call does.
    """
    operator._op = _Shortcut(operator._op, kernel)


def keep_order_in_inductor() -> None:
    """PyTorch 2.10 and 2.11 file what an effect must follow under the name of its buffer, and look
    for it under that of its operation. They then swap calls to save memory. This files it there.
    """
    lowering: Any = importlib.import_module("torch._inductor.lowering")
    with_effects = sys.modules["torch"].ops.higher_order.with_effects
    lower = lowering.lowerings.get(with_effects)
    if lower is None:
        return

    def in_order(*arguments: Any, **options: Any) -> Any:
        graph = lowering.V.graph
        count = len(graph.operations)
        results = lower(*arguments, **options)
        for operation in graph.operations[count:]:
            for earlier in getattr(graph, "additional_star_deps", {}).get(operation.get_name(), ()):
                graph.additional_buffer_deps[operation.get_operation_name()].add(earlier)
        return results

    lowering.lowerings[with_effects] = in_order


def keep_effects_among_views() -> None:
    """If a graph changes an input that shares memory with another, PyTorch describes the graph anew
    and leaves out its effects. The graph then raises `StopIteration`. This puts them back.
    """
    wrappers: Any = importlib.import_module("torch._functorch._aot_autograd.runtime_wrappers")
    describe = getattr(wrappers, "create_synthetic_base_metadata", None)
    if describe is None:
        return

    def with_effects(old: Any, *arguments: Any, **options: Any) -> Any:
        new, *rest = describe(old, *arguments, **options)
        new.tokens = old.tokens
        return new, *rest

    wrappers.create_synthetic_base_metadata = with_effects


def keep_effects_out_of_cuda_graphs() -> None:
    """Inductor does not see the tags of an operator that has an effect. It would record part of the
    call in a CUDA graph, as under `mode="reduce-overhead"`, and then fail. This shows them to it.
    """
    utils: Any = importlib.import_module("torch._inductor.utils")
    is_unsafe = getattr(utils, "is_cudagraph_unsafe_fx_node", None)
    if is_unsafe is None:
        return

    def with_effects(node: Any) -> bool:
        has_effect = node.target is sys.modules["torch"].ops.higher_order.with_effects
        is_ours = has_effect and getattr(node.args[1], "namespace", None) == "riffle"
        return is_ours or bool(is_unsafe(node))

    utils.is_cudagraph_unsafe_fx_node = with_effects


@cache
def keep_copies_of_what_changes(operator: Any) -> None:
    """Inductor drops a copy of an operator's result, and only later has the operator work in place.
    A graph that returns `u.clone()` would then return `u`. It keeps copies of outputs, and so this
    has the results stand among the outputs while it looks for copies to drop.
    """
    passes: Any = importlib.import_module("torch._inductor.fx_passes.post_grad")
    remove = passes.remove_noop_ops

    def keeping_copies(graph: Any) -> None:
        calls = [node for node in graph.nodes if node.args and node.args[0] is operator]
        results = [result for call in calls for result in call.users]
        if not results:
            remove(graph)
            return
        output = graph.output_node()
        count = len(output.args[0])
        output.args = ((*output.args[0], *results),)
        remove(graph)
        output.args = (output.args[0][:count],)

    passes.remove_noop_ops = keeping_copies


def checkpoint_mode() -> Any:
    """The mode by which a compiled checkpoint chooses what to keep. Nothing public tells it."""
    return sys.modules["torch"].utils.checkpoint._CachingTorchDispatchMode


def is_fake(tensor: Any) -> bool:
    """Whether the compiler is tracing it, and has not yet removed changes in place."""
    return type(tensor) is sys.modules["torch"]._subclasses.FakeTensor
