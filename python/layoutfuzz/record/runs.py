"""The ways to run a region on copies of its arguments: compiled, in eager mode, and in f64."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from .allowance import bits_of, coarsened
from .calls import Arguments, Kind, Observer, number_of, pushed, tensors_in
from .copies import Copies, Storages, Unchecked, require_ordinary, span_of
from .describe import Numbering, describe, record_of, storage_of
from .journal import Place, Record, journal, users_place

# Operators of other libraries may have effects that a second run would repeat.
PURE_NAMESPACES = ("aten", "prims", "mkldnn", "mkl", "onednn", "quantized_decomposed", "torchvision")

MOST_TRACED_CALLS = 1000


def place_of(node: torch.fx.Node) -> Place | None:
    frames = re.findall(r'File "(.*)", line (\d+)', node.meta.get("stack_trace") or "")
    return users_place((file, int(line)) for file, line in reversed(frames)) if frames else None


def require_pure(module: torch.nn.Module) -> None:
    for part in module.modules():
        for node in part.graph.nodes if isinstance(part, torch.fx.GraphModule) else ():
            name = str(getattr(node.target, "_qualified_op_name", None) or getattr(node.target, "_name", ""))
            is_foreign = "::" in name and name.split("::")[0] not in PURE_NAMESPACES
            if is_foreign or name in ("print", "with_effects", "call_torchbind"):
                raise Unchecked(f"it calls {name}, which may have effects that must not be repeated")


def written_by(op: Any, args: Arguments, kwargs: dict[str, Any]) -> Iterator[torch.Tensor]:
    for place, parameter in enumerate(op._schema.arguments):
        if parameter.alias_info is not None and parameter.alias_info.is_write:
            yield from tensors_in(args[place] if place < len(args) else kwargs.get(parameter.name))


class Eager(Observer):
    """Records the calls, and follows the random numbers."""

    def __init__(self) -> None:
        super().__init__()
        self.place: Place | None = None
        self.calls: collections.Counter[int] = collections.Counter()
        self.bits = bits_of(torch.float64)  # of the narrowest type
        self.draws: list[list[torch.Tensor]] = []  # the results of each call that drew
        self.random: set[int] = set()  # the storages that depend on those
        self.can_widen = True  # to f64, which would change what a view as another type sees

    def observe(self, kind: Kind, op: Any, args: Arguments, kwargs: dict[str, Any]) -> Any:
        if kind is Kind.VIEW:
            self.can_widen &= op is not torch.ops.aten.view.dtype
            return op(*args, **kwargs)
        self.calls[number_of(kind, op, args, kwargs, self.place)] += 1
        given = self.storages_in([args, list(kwargs.values())])
        results, draws = draws_in(op, args, kwargs)
        made = list(tensors_in(results))
        if draws:
            self.draws.append([tensor.clone() for tensor in made])
        if draws or given & self.random:
            written = [] if kind is Kind.HIGHER_ORDER else list(written_by(op, args, kwargs))
            self.random |= self.storages_in([made, written])
        else:
            self.random -= self.storages_in(made) - given
        self.bits = min([self.bits] + [bits_of(one.dtype) for one in made if one.is_floating_point()])
        return results

    @staticmethod
    def storages_in(values: Any) -> set[int]:
        return {storage_of(tensor) for tensor in tensors_in(values) if tensor.layout is torch.strided}


def draws_in(op: Any, args: Arguments, kwargs: dict[str, Any]) -> tuple[Any, bool]:
    """Makes the call. Its results, and whether it drew random numbers."""
    if isinstance(op, torch._ops.OpOverload) and torch.Tag.nondeterministic_seeded not in op.tags:
        return op(*args, **kwargs), False
    before = torch.get_rng_state()
    return op(*args, **kwargs), not torch.equal(before, torch.get_rng_state())


class Exact(Observer):
    """Computes in f64 if it can, on the random numbers of an eager run. `rounding` coarsens each result."""

    def __init__(self, eager: Eager, rounding: tuple[int, int] | None = None) -> None:
        super().__init__()
        self.place: Place | None = None
        self.draws = iter(eager.draws)
        self.rounding = rounding
        self.widens = eager.can_widen

    def convert(self, values: torch.Tensor) -> torch.Tensor:
        if not values.is_floating_point():
            return values
        wide = coarsened(values.double(), *self.rounding) if self.rounding else values.double()
        return wide if self.widens else wide.to(values.dtype)

    def observe(self, kind: Kind, op: Any, args: Arguments, kwargs: dict[str, Any]) -> Any:
        if kind is Kind.VIEW:
            return op(*args, **kwargs)
        if self.widens:
            args, kwargs = tuple(map(widened, args)), {name: widened(one) for name, one in kwargs.items()}
        results, draws = draws_in(op, args, kwargs)
        if self.widens and isinstance(results, torch.Tensor) and results.is_floating_point():
            results = results.double()  # of the default type
        made = list(tensors_in(results))
        if draws:
            for tensor, drawn in zip(made, next(self.draws), strict=True):
                tensor.copy_(drawn)
        elif "empty" in str(op):  # what is never written has no one right value
            results.fill_(torch.nan if results.is_floating_point() else 1)
        elif self.rounding:
            for tensor in made:
                if tensor.is_floating_point() and 0 not in tensor.stride():
                    tensor.copy_(self.convert(tensor))
        return results


def widened(value: Any) -> Any:
    return torch.float64 if isinstance(value, torch.dtype) and value.is_floating_point else value


class Tracer(Observer):
    """Lists the calls and the views, with their results, so that the region can be stated as a graph."""

    def __init__(self) -> None:
        super().__init__()
        self.place: Place | None = None
        self.storages: Numbering = {}
        self.calls: list[Record] = []
        self.kept: list[Any] = []  # so that no address comes twice

    def observe(self, kind: Kind, op: Any, args: Arguments, kwargs: dict[str, Any]) -> Any:
        if kind is Kind.HIGHER_ORDER or len(self.calls) == MOST_TRACED_CALLS:
            raise Unchecked("it is no short list of calls")
        if op in (torch.ops.aten.detach.default, torch.ops.aten.alias.default):
            return op(*args, **kwargs)  # what lies alike is one array
        record = record_of(op, args, kwargs, self.storages)
        results = op(*args, **kwargs)
        self.calls.append(record | {"results": describe(list(tensors_in(results)), self.storages)})
        self.kept += [args, kwargs, results]
        return results


class Interpreter(torch.fx.Interpreter):
    """Runs a graph with copies in the place of its own tensors, and tells a mode the user's line."""

    def __init__(self, module: torch.fx.GraphModule, copies: Copies, mode: Eager | Exact | Tracer) -> None:
        super().__init__(module)
        self.extra_traceback = False
        self.copies = copies
        self.mode = mode

    def run_node(self, node: torch.fx.Node) -> Any:
        self.mode.place = place_of(node) if isinstance(self.mode, Eager) else None
        return super().run_node(node)

    def get_attr(self, target: Any, args: Any, kwargs: Any) -> Any:
        own = self.fetch_attr(target)
        return self.copies.made.get(id(own), own)

    def call_module(self, target: Any, args: Any, kwargs: Any) -> Any:
        part = self.fetch_attr(target)
        state = (*part.named_parameters(), *part.named_buffers())
        copies = {name: self.copies.made[id(own)] for name, own in state}
        return torch.func.functional_call(part, copies, args, kwargs)


@dataclasses.dataclass
class Run:
    """What a region left. The names are as a message gives them."""

    values: dict[str, torch.Tensor]  # results, arguments and gradients
    aliases: dict[str, str]  # for a result, the first argument or earlier result that shares memory with it
    random: set[str]  # the values that depend on random numbers


@contextlib.contextmanager
def leaving_no_trace() -> Iterator[None]:
    """Keeps the state that the user's program goes on with, and keeps their checkpoints from seeing a run."""
    random, with_gradients = torch.get_rng_state(), torch.is_grad_enabled()
    try:
        with journal.logging_as(None), torch.autograd.graph.saved_tensors_hooks(torch.detach, lambda x: x):
            yield
    finally:
        torch.set_rng_state(random)
        torch.set_grad_enabled(with_gradients)


def share_memory(a: torch.Tensor, b: torch.Tensor) -> bool:
    if storage_of(a) != storage_of(b):
        return False
    (a_start, a_end), (b_start, b_end) = span_of(a), span_of(b)
    if max(a_start * a.itemsize, b_start * b.itemsize) >= min(a_end * a.itemsize, b_end * b.itemsize):
        return False
    if a.itemsize != b.itemsize:
        return True
    marks = torch.zeros(max(a_end, b_end), dtype=torch.bool)
    marks.as_strided(a.shape, a.stride(), a_start).fill_(True)
    return bool(marks.as_strided(b.shape, b.stride(), b_start).any())


def name_of_result(place: int, results: Sequence[Any]) -> str:
    return f"result {place + 1}" if len(results) > 1 else "the result"


class Trial:
    """One call of a region: its arguments, and after them the tensors that the graph itself holds."""

    def __init__(self, module: torch.fx.GraphModule, names: Sequence[str], args: Arguments) -> None:
        self.module = module
        self.args = args
        state = {**dict(module.named_parameters()), **dict(module.named_buffers())}
        given = [(name, one) for name, one in zip(names, args, strict=True) if isinstance(one, torch.Tensor)]
        if any(isinstance(one, (list, tuple)) for one in args):
            raise Unchecked("it takes a list")
        self.names = [name for name, _ in given] + list(state)
        self.storages = Storages([one for _, one in given] + list(state.values()))
        self.given = len(given)
        self.seeds: dict[int, torch.Tensor] = {}  # for the results that have gradients in eager mode

    def arguments_from(self, copies: Copies) -> list[Any]:
        return [copies.made[id(one)] if isinstance(one, torch.Tensor) else one for one in self.args]

    def interpret(self, mode: Eager | Exact) -> Run:
        copies = Copies(self.storages, mode.convert if isinstance(mode, Exact) else lambda values: values)
        with leaving_no_trace(), pushed(mode):
            results = Interpreter(self.module, copies, mode).run(*self.arguments_from(copies))
            mode.place = None
            gradients = self.gradients(results, copies.leaves)
        run = self.run_of(results, copies.tensors, gradients)
        if isinstance(mode, Eager):
            run.random = {name for name, value in run.values.items() if storage_of(value) in mode.random}
        return run

    def call(self, compiled: Callable[..., Any]) -> Run:
        """Runs twice, since a result may lie in memory that the compiled code keeps. That also keeps the
        graph's own tensors, so those get their contents back afterwards."""
        copies = Copies(self.storages, lambda values: values)
        own = dict(enumerate(self.storages.tensors[self.given :], self.given))
        tensors = [own.get(place, copy) for place, copy in enumerate(copies.tensors)]
        try:
            with leaving_no_trace():
                results = compiled(*self.arguments_from(copies))
                leaves = {place: own.get(place, leaf) for place, leaf in copies.leaves.items()}
                run = self.run_of(results, tensors, self.gradients(results, leaves))
                run.values = {name: value.clone() if own else value for name, value in run.values.items()}
                again = compiled(*self.arguments_from(Copies(self.storages, lambda values: values)))
            for place, (first, second) in enumerate(zip(results, again, strict=True)):
                name = name_of_result(place, results)
                if run.aliases.get(name) == "" and share_memory(first, second):
                    run.aliases[name] = "that of the next call"
            return run
        finally:
            for place, tensor in own.items():
                if not torch.equal(tensor, copies.tensors[place]):
                    tensor.data.copy_(copies.tensors[place].detach())

    def gradients(self, results: Sequence[Any], leaves: dict[int, torch.Tensor]) -> dict[int, torch.Tensor]:
        """The first run decides which results have a seed."""
        is_first = not self.seeds
        outputs, seeds = [], []
        for place, result in enumerate(results):
            if not isinstance(result, torch.Tensor) or not result.requires_grad:
                continue
            if is_first:
                with torch._C._DisableTorchDispatch():
                    drawn = torch.randn(result.shape, generator=torch.Generator().manual_seed(place))
                    self.seeds[place] = torch.empty_like(result).copy_(drawn)
            if place in self.seeds:
                outputs.append(result)
                with torch._C._DisableTorchDispatch():
                    seeds.append(self.seeds[place].to(result.dtype, copy=True))
        if not self.seeds or not leaves:
            return {}
        found = torch.autograd.grad(outputs, list(leaves.values()), seeds, allow_unused=True) if seeds else ()
        known = {place: one for place, one in zip(leaves, found, strict=False) if one is not None}
        with torch._C._DisableTorchDispatch():
            return {at: known[at] if at in known else torch.zeros_like(leaf) for at, leaf in leaves.items()}

    def run_of(self, results: Any, tensors: Sequence[torch.Tensor], gradients: dict[int, Any]) -> Run:
        run = Run({}, {}, set())
        earlier = {f"the argument {name}": one for name, one in zip(self.names, tensors, strict=True)}
        for place, result in enumerate(results):
            name = name_of_result(place, results)
            if isinstance(result, (int, float)):
                run.values[name] = torch.tensor(result, dtype=torch.float64)
            elif isinstance(result, torch.Tensor):
                require_ordinary(result)
                run.values[name] = result.detach()
                run.aliases[name] = next((it for it, one in earlier.items() if share_memory(result, one)), "")
                earlier[name] = result
        for place, contents in self.storages.contents(tensors).items():
            run.values[f"the argument {self.names[place]}"] = contents
        for place, gradient in gradients.items():
            run.values[f"the gradient of {self.names[place]}"] = gradient.to_dense()
        return run

    def trace(self) -> Record:
        """The region as a list of calls, or nothing if it is none."""
        copies, tracer = Copies(self.storages, lambda values: values), Tracer()
        arguments = describe(copies.tensors, tracer.storages)
        try:
            with leaving_no_trace(), pushed(tracer):
                results = Interpreter(self.module, copies, tracer).run(*self.arguments_from(copies))
        except Unchecked:
            return {}
        for place, (argument, tensor) in enumerate(zip(arguments, self.storages.tensors, strict=True)):
            argument["differentiated"] = tensor.requires_grad and bool(self.seeds)
            argument["constant"] = place >= self.given or isinstance(tensor, torch.nn.Parameter)
        returned = describe([one for one in results if isinstance(one, torch.Tensor)], tracer.storages)
        return {"arguments": arguments, "calls": tracer.calls, "returned": returned}
