"""Copies of a region's arguments that lie in memory as they do: with their strides, offsets and overlap."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch

from .describe import peculiarity, storage_of


class Unchecked(Exception):
    """Why a region cannot be checked."""


def span_of(tensor: torch.Tensor) -> tuple[int, int]:
    """From its first element in its storage to past its last."""
    start = tensor.storage_offset()
    reach = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
    return start, start + (reach + 1 if tensor.numel() > 0 else 0)


def flat(tensor: torch.Tensor, start: int, end: int) -> torch.Tensor:
    """Those elements of its storage."""
    return tensor.detach().as_strided((end - start,), (1,), start)


def require_ordinary(tensor: torch.Tensor) -> None:
    if type(tensor) not in (torch.Tensor, torch.nn.Parameter):
        raise Unchecked(f"it has a tensor of the class {type(tensor).__name__}")
    if odd := peculiarity(tensor):
        raise Unchecked("it has " + odd)
    if tensor.is_complex() or tensor.is_neg():
        raise Unchecked("it has complex numbers")


class Computed(torch.autograd.Function):
    """The same memory, as a result that may be written in place, which a leaf may not."""

    @staticmethod
    def forward(context: Any, leaf: torch.Tensor) -> torch.Tensor:
        return leaf.detach()

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> torch.Tensor:
        return gradient


class Storages:
    """The memory that some tensors reach."""

    def __init__(self, tensors: Sequence[torch.Tensor]) -> None:
        self.tensors = tensors
        self.spans: dict[int, tuple[int, int]] = {}
        self.first: dict[int, int] = {}  # the place of the first tensor of each storage
        for place, tensor in enumerate(tensors):
            require_ordinary(tensor)
            storage = storage_of(tensor)
            start, end = span_of(tensor)
            earlier = self.spans.get(storage, (start, end))
            self.spans[storage] = min(start, earlier[0]), max(end, earlier[1])
            if tensors[self.first.setdefault(storage, place)].dtype != tensor.dtype:
                raise Unchecked("two of its arguments see one storage as different types")

    def elements(self) -> int:
        return sum(end - start for start, end in self.spans.values())

    def contents(self, tensors: Sequence[torch.Tensor]) -> dict[int, torch.Tensor]:
        """That memory in the tensors or in copies of them, by the place of a storage's first tensor."""
        return {place: flat(tensors[place], *self.spans[storage]) for storage, place in self.first.items()}


class Copies:
    """`convert` gives the contents of each storage, in any type."""

    def __init__(self, storages: Storages, convert: Callable[[torch.Tensor], torch.Tensor]) -> None:
        self.memory: dict[int, torch.Tensor] = {}
        self.made: dict[int, torch.Tensor] = {}  # by the identity of the original
        self.leaves: dict[int, torch.Tensor] = {}  # that need a gradient, by the place of their first tensor
        for place, contents in storages.contents(storages.tensors).items():
            original, converted = storages.tensors[place], convert(contents)
            # Pages that nothing reaches are never touched.
            whole = converted.new_empty(original.untyped_storage().nbytes() // original.itemsize)
            flat(whole, *storages.spans[storage_of(original)]).copy_(converted)
            self.memory[storage_of(original)] = whole
        with torch.enable_grad():
            self.tensors = [self.copy(tensor, place) for place, tensor in enumerate(storages.tensors)]

    def copy(self, tensor: torch.Tensor, place: int) -> torch.Tensor:
        if id(tensor) in self.made:
            return self.made[id(tensor)]
        geometry = tensor.shape, tensor.stride(), tensor.storage_offset()
        base = tensor._base
        # Compiled code may take the base in place of several views of it.
        if base is not None and (base.dtype, base.requires_grad) == (tensor.dtype, tensor.requires_grad):
            made = self.copy(base, place).as_strided(*geometry)
        else:
            made = self.memory[storage_of(tensor)].as_strided(*geometry).detach()
            if tensor.requires_grad:
                self.leaves[place] = made.requires_grad_()
                made = made if tensor.is_leaf else Computed.apply(made)
        self.made[id(tensor)] = made
        return made
