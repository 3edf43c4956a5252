"""A call of an operator as plain data. Of a tensor that is how it lies in memory, and never its contents."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Hashable
from typing import Any

import torch

from .journal import Record, journal

Numbering = dict[int, tuple[int, int]]
"""For each storage met so far, its number and its first offset."""

ALIGNMENT = 64  # bytes

# Kernels have paths of their own for these. Other numbers, such as an optimizer's step size, change with
# each call and make no new one.
SPECIAL_NUMBERS = frozenset(sign * size for sign in (1, -1) for size in (0, 0.5, 1, 2, 3, math.inf))

storage_of = torch._C._storage_address


def peculiarity(tensor: torch.Tensor) -> str:
    """What keeps a tensor from being plain numbers at strides in the CPU's memory, if anything does."""
    if not tensor.is_cpu:
        return f"a tensor on the device {tensor.device.type}"
    if tensor.is_nested or tensor.is_quantized:
        return "a nested tensor" if tensor.is_nested else "a quantized tensor"
    return "" if tensor.layout is torch.strided else f"a tensor of the layout {tensor.layout}"


def opaque_layout(tensor: torch.Tensor) -> tuple[int, ...]:
    """From oneDNN's descriptor. Its fields take eight bytes, with garbage in the upper half of some."""
    return tuple(torch.ops.mkldnn._get_mkldnn_serialized_md(tensor).view(torch.int32).tolist()[::2])


@functools.lru_cache(maxsize=4096)
def packing_of(shape: torch.Size, dtype: torch.dtype, layout: tuple[int, ...]) -> str:
    """How to make an opaque tensor of that layout again: as "opaque" by `to_mkldnn`, or as "blocked" by a
    convolution after that. Else "packed"."""
    with contextlib.suppress(RuntimeError, IndexError, AttributeError), journal.logging_as(None):
        plain = torch.zeros(shape, dtype=dtype).to_mkldnn()
        if layout == opaque_layout(plain):
            return "opaque"
        weights = torch.zeros([shape[1], shape[1]] + [1] * (len(shape) - 2), dtype=dtype)
        if layout == opaque_layout(getattr(torch, f"conv{len(shape) - 2}d")(plain, weights)):
            return "blocked"
    return "packed"


def opaque_facts(tensor: torch.Tensor, storages: Numbering) -> tuple[str, int]:
    """Its packing and its number. That is "aliased" if another opaque tensor so far has its memory."""
    number = storages.setdefault(id(tensor), (len(storages), 0))[0]
    if (
        storages.setdefault(-torch.ops.mkldnn.data_ptr(tensor), (number, 0))[0] != number
        and tensor.numel() > 0
    ):
        return "aliased", number
    return packing_of(tensor.shape, tensor.dtype, opaque_layout(tensor)), number


def outline(value: Any, storages: Numbering, is_number: bool = False) -> Hashable:
    """What of an argument makes a call distinct. Of a storage's first offset only the alignment
    counts, so that a loop over slices is one call."""
    if isinstance(value, torch.Tensor):
        if value.is_mkldnn:
            return value.shape, value.dtype, *opaque_facts(value, storages)
        if odd := peculiarity(value):
            return odd, value.dtype, None if value.is_nested else value.shape
        offset = value.storage_offset()
        number, first = storages.setdefault(storage_of(value), (len(storages), offset))
        alignment = first and first * value.itemsize % ALIGNMENT + ALIGNMENT
        return value.shape, value.stride(), value.dtype, number, alignment, offset - first
    if isinstance(value, (list, tuple)):
        return tuple([outline(part, storages, is_number) for part in value])
    if isinstance(value, (int, float)):
        return type(value), value if not is_number or value in SPECIAL_NUMBERS else (value > 0,)
    if value is None or isinstance(value, (str, torch.dtype, torch.memory_format, torch.layout)):
        return value
    return value.type if isinstance(value, torch.device) else type(value).__qualname__


def describe(value: Any, storages: Numbering) -> Any:
    """As JSON has it."""
    if isinstance(value, torch.Tensor):
        if value.is_nested:
            return {"other": peculiarity(value)}
        known = {"shape": list(value.shape), "dtype": str(value.dtype).removeprefix("torch.")}
        if value.is_mkldnn:
            packing, storage = opaque_facts(value, storages)
            return known | {"packing": packing, "storage": storage}
        if odd := peculiarity(value):
            return known | {"other": odd}
        storage = storages.setdefault(storage_of(value), (len(storages), 0))[0]
        return known | {"strides": value.stride(), "offset": value.storage_offset(), "storage": storage}
    if isinstance(value, (list, tuple)):
        return [describe(part, storages) for part in value]
    if isinstance(value, float) and not math.isfinite(value):
        return {"symbol": str(value)}
    if value is None or isinstance(value, (int, float)):
        return value
    if isinstance(value, str):
        return value if value.isidentifier() and len(value) < 16 else {"other": "a text"}
    if isinstance(value, (torch.dtype, torch.memory_format, torch.layout)):
        return {"symbol": str(value).removeprefix("torch.")}
    if isinstance(value, torch.device):
        return None if value.type == "cpu" else {"other": f"the device {value.type}"}
    return {"other": f"an argument of the type {type(value).__name__}"}


@functools.cache
def takes_numbers(op: Any) -> dict[int | str, bool]:
    """For each parameter's place and name, whether a number there is computed with, and is no size."""
    kinds = ("Tensor", "number", "float")
    return {
        key: any(kind in str(parameter.type) for kind in kinds)
        for place, parameter in enumerate(op._schema.arguments)
        for key in (place, parameter.name)
    }


def precision_for(family: str) -> str:
    """The type that oneDNN may round f32 to in its "conv", "rnn" or "matmul", if any."""
    if not hasattr(torch._C, "_get_fp32_precision_getter"):
        return "bf16" if family == "matmul" and torch.get_float32_matmul_precision() == "medium" else ""
    mode = torch._C._get_fp32_precision_getter("mkldnn", family)
    return "" if mode in ("none", "ieee") else str(mode)


@functools.cache
def family_of(op: Any) -> str:
    """Which of PyTorch's settings may choose its kernel, beside the number of threads."""
    words = {
        "conv": "conv",
        "rnn": "rnn",
        "mkldnn": "rnn",
        "mm": "matmul",
        "attention": "matmul",
        "mv": "matmul",
    }
    return next((family for word, family in words.items() if word in str(op)), "")


def settings(op: Any = None) -> Record:
    family = family_of(op)
    return {
        "threads": torch.get_num_threads(),
        "onednn": torch._C._get_mkldnn_enabled(),
        "fp32": family and precision_for(family),
        "gradients": family == "rnn" and torch.is_grad_enabled(),  # oneDNN then keeps a workspace
    }


def key_of(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Hashable:
    numbers = takes_numbers(op)
    storages: Numbering = {}
    given = [outline(value, storages, numbers[place]) for place, value in enumerate(args)]
    named = [(name, outline(value, storages, numbers[name])) for name, value in kwargs.items()]
    return op, *settings(op).values(), *given, *named


def record_of(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any], storages: Numbering) -> Record:
    """Every argument by its name, with the defaults filled in."""
    arguments = []
    for place, parameter in enumerate(op._schema.arguments):
        value = args[place] if place < len(args) else kwargs.get(parameter.name, parameter.default_value)
        written = parameter.alias_info is not None and parameter.alias_info.is_write
        arguments.append({"name": parameter.name, "value": describe(value, storages), "written": written})
    return {"op": str(op), "arguments": arguments, **settings(op)}
