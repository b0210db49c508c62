"""Changes to private parts of PyTorch's compiler, without which a graph with calls would be wrong
or slow. None touches a graph that has no effects.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable
from functools import cache
from itertools import compress
from operator import getitem
from typing import Any, TypeAlias

import torch

from .._core import need_no_dispatch

#: The types of `torch.fx` say too little of what a node holds.
Graph: TypeAlias = Any
Node: TypeAlias = Any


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
    with_effects = torch.ops.higher_order.with_effects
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
        has_effect = node.target is torch.ops.higher_order.with_effects
        is_ours = has_effect and getattr(node.args[1], "namespace", None) == "riffle"
        return is_ours or bool(is_unsafe(node))

    utils.is_cudagraph_unsafe_fx_node = with_effects


def _copy_of(node: Node, before: Node | None = None) -> Node:
    """By default it is made as soon as it can be."""
    graph = node.graph
    arguments = graph.find_nodes(op="placeholder")
    with graph.inserting_before(before or (arguments[-1] if node in arguments else node).next):
        copy = graph.call_function(torch.ops.aten.clone.default, (node,))
    copy.meta["val"] = node.meta["val"].clone()
    return copy


def _possible_aliases(argument: Node, calls: list[Node]) -> set[Node]:
    """The values that may come to lie in an argument's memory, if a call may change that."""
    aliases = {argument}
    for node in argument.graph.nodes:
        source: Any = node.args[0] if node.args else None
        name = str(node.target)
        if source in calls:
            # After the operator's own result, which is None, come the tensors that it has changed.
            source = (None, *source.kwargs["_all_bases"])[node.args[1]]
        elif not (
            node.target is getitem
            or getattr(node.target, "is_view", False)
            or "scatter" in name
            or "index_put" in name
        ):
            continue
        if isinstance(source, torch.fx.Node) and source in aliases:
            aliases.add(node)
    return aliases if any(aliases.intersection(x.kwargs["_all_bases"]) for x in calls) else set()


def _copy_what_leaves(graph: Graph, calls: list[Node]) -> None:
    """A graph ends by writing its arguments, and returning. Inductor has dropped copies by now, and
    overlooks these last uses of a value when it lets a call overwrite it. A graph that returns
    `u.clone()`, or saves it for the backward pass, would have `u` instead.
    """
    writes = graph.find_nodes(op="call_function", target=torch.ops.aten.copy_.default)
    described: Any = torch._guards.TracingContext.get().fw_metadata
    # These are meant to be arguments, or views of them.
    meant = [
        described.num_mutated_inp_runtime_indices + i
        for i, result in enumerate(described.output_info)
        if result.output_type.name in ("is_input", "alias_of_input")
    ]
    output = graph.output_node()
    for write in writes:
        aliases = _possible_aliases(write.args[0], calls)
        for other in writes:
            if other is not write and other.args[1] in aliases:
                other.update_arg(1, _copy_of(other.args[1]))
        results = enumerate(output.args[0])
        output.args = (
            tuple(_copy_of(x) if x in aliases and i not in meant else x for i, x in results),
        )


def _copy_parts_of_storages(call: Node) -> None:
    """Where a call must work on a copy, Inductor copies the storage up to the tensor's end. For an
    argument that does not start its storage, PyTorch 2.10 and 2.11 copy the wrong stretch.
    """
    bases, copied = call.kwargs["_all_bases"], call.meta.get("only_clone_these_tensors", ())
    if parts := [i for i in copied if bases[i].meta["val"].storage_offset() != 0]:
        copies = [_copy_of(x, call) if i in parts else x for i, x in enumerate(bases)]
        call.update_kwarg("_all_bases", copies)
        call.meta["only_clone_these_tensors"] = [i for i in copied if i not in parts]


def _keep_copies(operator: Any) -> None:
    """Wraps the pass that decides where the operator may work in place."""
    passes: Any = importlib.import_module("torch._inductor.fx_passes.post_grad")
    choose = passes.reinplace_inplaceable_ops

    def keeping_copies(*arguments: Any, **options: Any) -> None:
        graph = arguments[-1]
        calls = [x for x in graph.nodes if "_all_bases" in x.kwargs and x.args[0] is operator]
        if calls:
            _copy_what_leaves(graph, calls)
        choose(*arguments, **options)
        for call in calls:
            _copy_parts_of_storages(call)

    passes.reinplace_inplaceable_ops = keeping_copies


def _finish_reading_first(operator: Any) -> None:
    """Inductor puts off cheap work, such as `2 * u`. It catches up once it learns that an operator
    changes `u`, but by then it has placed the operator. This tells it sooner.
    """
    lowering: Any = importlib.import_module("torch._inductor.lowering")
    lower = lowering.fallback_handler(operator)
    changes = [x.is_write for x in operator._schema.arguments]

    def after_readers(*arguments: Any) -> Any:
        for x in torch.utils._pytree.tree_leaves(list(compress(arguments, changes))):
            x.realize()
            lowering.V.graph.mark_buffer_mutated(x.get_name())
        return lower(*arguments)

    lowering.lowerings[operator] = after_readers


@cache
def let_it_change_arguments(operator: Any) -> None:
    """All that Inductor needs to get such an operator right."""
    _keep_copies(operator)
    _finish_reading_first(operator)
