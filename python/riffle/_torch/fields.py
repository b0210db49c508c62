"""How a compiled graph names the fields that a call changes in place.

PyTorch would describe a field that is a view by its place in a storage. That place is lost when the
compiler replaces one tensor by an equal one, and the call then gets other elements. So the operator
takes the whole tensors, and each field's place within its own.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice

import torch
from torch import Tensor

from .._private_torch import traced_base_of


def whole_tensors(fields: list[Tensor]) -> tuple[list[Tensor], list[int]]:
    """The tensors of which the fields are views, and a layout, which is empty if none is one.

    It has the strides of each tensor. For each field it then has the number of its tensor, its
    offset, its number of axes, its shape and its strides.
    """
    bases = list(map(traced_base_of, fields))
    if all(base is x for base, x in zip(bases, fields, strict=True)):
        return fields, []
    wholes = {id(base): base for base in bases}
    # A traced tensor shows the layout that it had at first, and a new alias shows today's.
    layout = [stride for whole in wholes.values() for stride in whole.detach().stride()]
    for base, x in zip(bases, map(Tensor.detach, fields), strict=True):
        offset = x.storage_offset() - base.detach().storage_offset()
        layout += [list(wholes).index(id(base)), offset, x.ndim, *x.shape, *x.stride()]
    return list(wholes.values()), layout


def change_views(
    wholes: list[Tensor], layout: list[int], change: Callable[[list[Tensor]], None]
) -> None:
    """Finds the fields again. A tensor to which the graph has given other strides is copied."""
    numbers = iter(layout)
    bases: list[Tensor] = []
    for x in wholes:
        strides = tuple(islice(numbers, x.ndim))
        bases.append(x if x.stride() == strides else x.new_empty_strided(x.shape, strides).copy_(x))
    fields: list[Tensor] = []
    for number in numbers:
        base, (offset, axes) = bases[number], islice(numbers, 2)
        shape, strides = tuple(islice(numbers, axes)), tuple(islice(numbers, axes))
        fields.append(torch.as_strided(base, shape, strides, base.storage_offset() + offset))
    change(fields)
    for x, base in zip(wholes, bases, strict=True):
        if base is not x:
            x.copy_(base)
