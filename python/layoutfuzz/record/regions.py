"""Checks each region that torch.compile makes against eager mode, on copies of its arguments. The user's own
call then runs as it would have."""

from __future__ import annotations

import contextlib
import copy
import os
import re
import warnings
import zlib
from collections.abc import Callable, Hashable
from typing import Any

import torch
import torch._dynamo
from torch._dynamo.output_graph import OutputGraph
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from .allowance import Allowance
from .calls import Arguments, Observer, pushed, recorder
from .copies import Unchecked
from .describe import describe, outline
from .journal import OVERFLOW, Place, Record, journal, stack, users_place
from .runs import Eager, Exact, Run, Trial, place_of, require_pure

# For each element of the arguments, in the copies that are kept at one time; and more if it has a gradient.
BYTES_PER_ELEMENT = 20
BYTES_PER_GRADIENT = 40

# Until a region has had so many checks, a new value of an integer argument brings another.
CHECKS_OF_NUMBERS = 4

RANDOM = (
    "it draws other random numbers than eager mode, so what depends on them was not compared. With "
    "torch._inductor.config.fallback_random = True it draws the same"
)


def mismatch_of_form(compiled: Run, eager: Run) -> Record | None:
    for name, right in eager.values.items():
        got = compiled.values.get(name)
        if got is None or (got.shape, got.dtype) != (right.shape, right.dtype):
            has = "is no tensor" if got is None else f"is {got.dtype} {list(got.shape)}"
            return {"wrong": name, "how": f"{has}, and in eager mode {right.dtype} {list(right.shape)}"}
    for name, right_alias in eager.aliases.items():
        if (alias := compiled.aliases[name]) != right_alias:
            has, had = (
                f"shares memory with {it}" if it else "has its own memory" for it in (alias, right_alias)
            )
            return {"wrong": name, "how": f"{has}, but in eager mode it {had}", "aliasing": True}
    return None


def first_mismatch(trial: Trial, function: Callable[..., Any], mode: Eager) -> Record | None:
    eager = trial.interpret(mode)
    compiled = trial.call(function)
    if mismatch := mismatch_of_form(compiled, eager):
        return mismatch
    # Eager mode's own calls are checked against the reference.
    names = [name for name, value in eager.values.items() if not torch.equal(value, compiled.values[name])]
    if not names:
        return None
    for run in (eager, compiled):
        run.values = {name: run.values[name] for name in names}
    try:
        exact = trial.interpret(Exact(mode)).values
    except RuntimeError:  # some operator has no kernel for f64
        mode.can_widen = False
        exact = trial.interpret(Exact(mode)).values
    open_ones = {}
    for name in names:
        allowance = Allowance(eager.values[name], exact.pop(name))
        if allowance.is_doubtful() or allowance.wrong(compiled.values[name]).any():
            open_ones[name] = allowance
    del exact
    if not open_ones:
        return None
    for bits in (mode.bits, mode.bits - 1):
        for parity in (0, 1):
            coarse = trial.interpret(Exact(mode, (bits, parity))).values
            for name, allowance in open_ones.items():
                allowance.take_in(coarse[name])
            del coarse
    doubt = ""
    for name, allowance in open_ones.items():
        is_sound = allowance.widen()
        wrong = allowance.wrong(compiled.values[name])
        if wrong.any() and name in eager.random:
            doubt = RANDOM
        elif wrong.any():
            count = f"{int(wrong.sum())} of {wrong.numel()} elements"
            return {"wrong": name, "how": f"differs from eager mode's in {count}, by more than rounding can"}
        elif not is_sound:
            doubt = doubt or f"in {name}, eager mode differs from a run in f64 by more than rounding can"
    if doubt:
        raise Unchecked(doubt)
    return None


def name_of(node: torch.fx.Node) -> str:
    """Of an argument, as the user wrote it: "self.conv.weight"."""
    source = getattr(getattr(node.meta.get("grapharg"), "source", None), "name", node.name)
    text = re.sub(
        r"\._(modules|parameters|buffers)\['(\w+)'\]", r".\2", source() if callable(source) else source
    )
    return re.sub(r"\b[LG]\['(\w+)'\]", r"\1", text)


def place_of_call() -> Place:
    """The frames that the compiler has rewritten know only where their functions start."""
    frames = list(stack())
    entries = [at for at, (file, _) in enumerate(frames) if file == torch._dynamo.eval_frame.__file__]
    return users_place(frames[max(entries, default=0) :])


class Region:
    """Stands in for what a back end has made of a graph."""

    def __init__(self, graph: torch.fx.GraphModule, backend: str) -> None:
        # The back end may change the graph.
        self.module = torch.fx.GraphModule(graph, copy.deepcopy(graph.graph))
        self.names = [name_of(node) for node in graph.graph.nodes if node.op == "placeholder"]
        config = torch._inductor.config
        self.facts: Record = {
            "backend": backend,
            "frozen": bool(config.freezing) and not torch.is_grad_enabled(),
        }
        steps = " ".join(getattr(node.target, "__name__", str(node.target)) for node in graph.graph.nodes)
        self.facts["code"] = f"{zlib.crc32(steps.encode()):08x}"
        self.compiled: Callable[..., Any] = graph.forward
        self.first: Any = None  # the arguments that it was made for
        self.checks = 0

    def __call__(self, *args: Any) -> Any:
        depth = torch._C._len_torch_dispatch_stack()
        if depth != 1 or torch._C._get_dispatch_stack_at(0) is not recorder:
            if not any(torch._C._get_dispatch_stack_at(at).is_infra_mode() for at in range(depth)):
                journal.note_gap("a compiled region ran under a dispatch mode, or in an unrecorded thread")
            return self.compiled(*args)
        torch._C._pop_torch_dispatch_stack(None)
        try:
            with torch._C.DisableTorchFunction():
                key = self, torch.get_num_threads(), outline(args, {}, self.checks >= CHECKS_OF_NUMBERS)
                number = journal.numbers.get(key)
            is_new = number is None
            number = self.check(args, key) if number is None else number
            journal.counts[number] += 1
            with journal.logging_as(number) if is_new else contextlib.nullcontext():
                return self.compiled(*args)
        finally:
            torch._C._push_on_torch_dispatch_stack(recorder)

    def check(self, args: Arguments, key: Hashable) -> int:
        """The record comes first, and its outcome on a later line, so that a crash shows."""
        tensors = describe([one for one in args if isinstance(one, torch.Tensor)], {})
        record: Record = {"region": tensors, "threads": torch.get_num_threads(), **self.facts}
        record["file"], record["line"] = place_of_call()
        record["source"] = self.source()
        self.first = self.first or tensors
        self.checks += 1
        number = journal.add(record, key)
        if number != OVERFLOW:
            with warnings.catch_warnings(), _disable_current_modes():
                warnings.simplefilter("ignore")
                journal.add({"of": number, **self.outcome(args)})
        return number

    def source(self) -> list[Any] | None:
        """The file of its last step, with its first and last lines there."""
        places = list(filter(None, map(place_of, self.module.graph.nodes)))
        lines = [line for file, line in places if file == places[-1][0]]
        return [places[-1][0], min(lines), max(lines)] if places else None

    def outcome(self, args: Arguments) -> Record:
        mode = Eager()
        try:
            require_pure(self.module)
            trial = Trial(self.module, self.names, args)
            leaves = [one for one in trial.storages.tensors if one.requires_grad and torch.is_grad_enabled()]
            needed = BYTES_PER_ELEMENT * trial.storages.elements() + BYTES_PER_GRADIENT * sum(
                map(torch.numel, leaves)
            )
            if needed > float(os.environ["LAYOUTFUZZ_MAX_MEMORY"]):
                raise Unchecked("copies of its arguments would take more than --max-memory")
            outcome = first_mismatch(trial, self.compiled, mode) or {}
            if outcome:
                outcome |= {"trace": trial.trace(), "first": self.first}
        except Unchecked as reason:
            outcome = {"unchecked": str(reason)}
        except Exception as error:
            outcome = {"unchecked": f"a run on copies raised {type(error).__name__}"}
        return outcome | {"calls": list(mode.calls.items())}


def make_guards_expect_the_recorder() -> None:
    """An older compiler sets modes aside while it makes its guards, which then fail on each call."""
    manager = torch._dynamo.guards.CheckFunctionManager
    make = manager.__init__

    def make_under_recorder(*args: Any, **kwargs: Any) -> None:
        with pushed(recorder):
            make(*args, **kwargs)

    manager.__init__ = make_under_recorder


def start() -> None:
    if not hasattr(TorchDispatchMode, "ignore_compile_internals"):
        make_guards_expect_the_recorder()
    compile_graph = OutputGraph.call_user_compiler

    def compile_and_check(output: Any, graph: torch.fx.GraphModule, *more: Any) -> Any:
        backend = getattr(output.compiler_fn, "_compiler_name", None) or "unknown"
        backend = getattr(
            getattr(output.compiler_fn, "_torchdynamo_orig_backend", None), "compiler_name", backend
        )
        # The calls of the back end `eager` are recorded like any others.
        if output.export or backend == "eager":
            return compile_graph(output, graph, *more)
        try:
            region = Region(graph, backend)
        except Exception as error:
            journal.note_gap(f"a compiled region could not be copied: {error!r}")
            return compile_graph(output, graph, *more)
        region.compiled = compile_graph(output, graph, *more)
        return lambda *args: region(*args)

    OutputGraph.call_user_compiler = compile_and_check
    # Between two regions, the compiler would take this for the user's code.
    Observer.__torch_dispatch__ = torch._dynamo.disable(Observer.__torch_dispatch__)  # type: ignore[method-assign]
