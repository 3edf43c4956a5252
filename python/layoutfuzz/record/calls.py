"""A dispatch mode that notes each distinct call of an operator, and then makes it as it was asked."""

from __future__ import annotations

import atexit
import contextlib
import enum
import functools
import sys
import threading
from collections.abc import Iterator
from typing import Any

import torch
from torch._C import DispatchKey
from torch.utils._python_dispatch import TorchDispatchMode

from .describe import key_of, peculiarity, record_of
from .journal import OVERFLOW, Place, Record, journal, stack, users_place

Arguments = tuple[Any, ...]

# Their kernels only call other operators, and those are what is recorded.
WRAPPERS = ("aten._foreach_", "aten._transformer_encoder_layer_fwd.", "aten._native_multi_head_attention.")

# The dispatcher switches these off inside a mode. They are on inside a kernel, where they may change results.
KEYS_OF_A_KERNEL = ("AutocastCPU", "AutocastCUDA", "ADInplaceOrView", "Conjugate", "Negative", "ZeroTensor")


class Kind(enum.Enum):
    VIEW = enum.auto()  # it computes nothing, and shows in the strides of later calls
    KERNEL = enum.auto()
    COMPOSITE = enum.auto()  # autograd would have taken it apart, but for inference mode
    WRAPPER = enum.auto()
    FOREIGN = enum.auto()  # of another library
    HIGHER_ORDER = enum.auto()


def has_kernel(op: Any, key: str) -> bool:
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(op.name(), key))


@functools.cache
def kernel_of(op: Any) -> DispatchKey | None:
    """The key of the kernel that the dispatcher takes for ordinary tensors."""
    names = (
        "CompositeExplicitAutogradNonFunctional",
        "CompositeExplicitAutograd",
        "CompositeImplicitAutograd",
    )
    return next((getattr(DispatchKey, name) for name in ("CPU", *names) if has_kernel(op, name)), None)


@functools.cache
def kind_of(op: Any) -> Kind:
    if not isinstance(op, torch._ops.OpOverload):
        return Kind.HIGHER_ORDER
    if op.namespace in ("prim", "profiler") or not torch._C._dispatch_has_kernel(op.name()):
        return Kind.VIEW
    if kernel_of(op) == DispatchKey.CompositeImplicitAutograd and not has_kernel(op, "MkldnnCPU"):
        return Kind.COMPOSITE
    if op.is_view or torch.Tag.inplace_view in op.tags:
        return Kind.VIEW
    if str(op).startswith(WRAPPERS):
        return Kind.WRAPPER
    return Kind.KERNEL if op.namespace == "aten" else Kind.FOREIGN


def tensors_in(values: Any) -> Iterator[torch.Tensor]:
    if isinstance(values, torch.Tensor):
        yield values
    elif isinstance(values, (list, tuple)):
        for value in values:
            yield from tensors_in(value)


def can_open(kind: Kind, args: Arguments) -> bool:
    """Whether the dispatcher would take the kernel that the operator has for the CPU."""
    odd = [tensor for tensor in tensors_in(args) if peculiarity(tensor)]
    if kind is Kind.COMPOSITE:
        return all(tensor.is_mkldnn for tensor in odd)
    return kind is Kind.WRAPPER and not odd


@functools.cache
def keys_to_restore(op: Any) -> list[DispatchKey]:
    # An operator that autocast has converted runs without it.
    names = [key for key in KEYS_OF_A_KERNEL if not (key.startswith("Autocast") and has_kernel(op, key))]
    return [torch._C._dispatch_key_parse(name) for name in names]


def as_in_a_kernel(op: Any) -> Any:
    with torch.overrides.enable_reentrant_dispatch():
        on_entry = torch._C._dispatch_tls_local_exclude_set()
    excluded = torch._C._dispatch_tls_local_exclude_set()
    for key in keys_to_restore(op):
        if not on_entry.has(key):
            excluded = excluded.remove(key)
    return torch._C._ForceDispatchKeyGuard(torch._C._dispatch_tls_local_include_set(), excluded)


@contextlib.contextmanager
def pushed(mode: TorchDispatchMode) -> Iterator[None]:
    """Unlike `with mode`, this sets no flag that all threads share."""
    torch._C._push_on_torch_dispatch_stack(mode)
    try:
        yield
    finally:
        torch._C._pop_torch_dispatch_stack(None)


class Observer(TorchDispatchMode):
    """Hands each call that reaches a kernel or makes a view to `observe`."""

    supports_higher_order_operators = True

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True  # else torch.compile would not compile

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # that would import the compiler; `regions.start` sees to it if the user does

    def __torch_dispatch__(
        self, op: Any, types: Any, args: Arguments = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        # A tracer's calls are not real, and a subclass makes calls of its own, which come here next.
        if torch._C._len_torch_dispatch_stack() > 0:
            return op(*args, **kwargs)
        if any(one.__torch_dispatch__ is not torch._C._disabled_torch_dispatch_impl for one in types):
            return NotImplemented
        kind = kind_of(op)
        if kind is Kind.KERNEL or kind is Kind.VIEW:
            with torch._C.DisableTorchFunction():
                return self.observe(kind, op, args, kwargs)
        if kind is Kind.HIGHER_ORDER:
            return self.observe(kind, op, args, kwargs)
        with as_in_a_kernel(op):
            if not can_open(kind, args):
                return self.observe(kind, op, args, kwargs)
            with pushed(self), torch._C.DisableTorchFunction():
                return op._op_dk(kernel_of(op), *args, **kwargs)

    def observe(self, kind: Kind, op: Any, args: Arguments, kwargs: dict[str, Any]) -> Any:
        raise NotImplementedError


def number_of(kind: Kind, op: Any, args: Arguments, kwargs: dict[str, Any], place: Place | None) -> int:
    """The line of a call in the journal, which gets one if the call is new."""
    try:
        key = op if kind is Kind.HIGHER_ORDER else key_of(op, args, kwargs)
        if (number := journal.numbers.get(key)) is not None:
            return number
        if kind is Kind.HIGHER_ORDER:
            record: Record = {"op": f"higher_order.{op.name()}.default", "arguments": []}
        else:
            record = record_of(op, args, kwargs, {})
        record["file"], record["line"] = place or users_place(stack())
        return journal.add(record, key)
    except Exception as error:
        return journal.add({"gap": f"a call of {op} could not be recorded: {error!r}"}, op)


class Recorder(Observer):
    def observe(self, kind: Kind, op: Any, args: Arguments, kwargs: dict[str, Any]) -> Any:
        if kind is Kind.VIEW or is_in_compiled_backward():
            return op(*args, **kwargs)
        number = number_of(kind, op, args, kwargs, None)
        counts = journal.counts
        counts[number] += 1
        try:
            if counts[number] > 1 or number == OVERFLOW:
                return op(*args, **kwargs)
            with journal.logging_as(number):
                return op(*args, **kwargs)
        except Exception:
            counts[number] -= 1  # it has no result to be wrong
            raise


def is_in_compiled_backward() -> bool:
    """That is checked with its region."""
    return type(torch._C._current_autograd_node()).__name__ == "CompiledFunctionBackward"


recorder = Recorder()


def leave() -> None:
    depth = torch._C._len_torch_dispatch_stack()
    if depth > 0 and torch._C._get_dispatch_stack_at(depth - 1) is recorder:
        torch._C._pop_torch_dispatch_stack(None)


def start() -> None:
    """Records this thread, and each that starts later. A mode belongs to one thread."""
    bootstrap = threading.Thread._bootstrap_inner  # type: ignore[attr-defined]

    def recorded(thread: threading.Thread) -> None:
        torch._C._push_on_torch_dispatch_stack(recorder)
        try:
            bootstrap(thread)
        finally:
            leave()

    threading.Thread._bootstrap_inner = recorded  # type: ignore[attr-defined]
    if threading.current_thread() is not threading.main_thread():
        journal.note_gap(f"{sys.argv[0]} imports PyTorch in a thread, so its main thread was not recorded")
    torch._C._push_on_torch_dispatch_stack(recorder)
    atexit.register(leave)
