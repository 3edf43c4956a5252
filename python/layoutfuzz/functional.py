"""The adapter of a library whose arrays never change, such as JAX.

A view is a value of its own there. A write makes the whole storage anew, and then each of its views.
A graph is a function that also returns the arguments that it writes."""

from __future__ import annotations

from abc import abstractmethod
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from layoutfuzz.adapter import Adapter, Offer, require
from layoutfuzz.printing import Definitions, call, indented, numbers, require_full_precision, targets
from layoutfuzz.steps import FLOATS, INTEGER_LIMITS, Array, Graph, Step

OFFER = Offer(
    operators=(),
    dtypes=[*FLOATS, *INTEGER_LIMITS],
    mixed_types=True,
    views=["slice", "at", "reshape", "permute", "expand"],
    requests=["write", "inplace", "add"],
    overlap="any",
    extensions=["named_operands", "graphs"],
    graph_percent=95,
    lesser_compilations=["none"],
    kernel_identifies_bug=True,
)

# At a kink each library has a slope of its own. They agree on that of `relu` without alpha.
_KINKED = ("abs", "clip", "elu", "hardswish", "prelu")


class View(NamedTuple):
    root: str
    steps: tuple[Step, ...] = ()


class Functional(Adapter, Definitions):
    def __init__(self) -> None:
        Definitions.__init__(self)
        self._views: dict[str, View] = {}

    @abstractmethod
    def viewed(self, step: Step, x: str) -> str:
        """What a view of `x` holds."""

    @abstractmethod
    def updated(self, step: Step, x: str, value: str) -> str:
        """`x` with that value in a `slice` or an `at` of it."""

    @abstractmethod
    def reshaped(self, x: str, shape: list[int]) -> str: ...

    @abstractmethod
    def permuted(self, x: str, order: list[int]) -> str: ...

    @abstractmethod
    def computed(self, step: Step) -> str:
        """An operator's result, as a new array."""

    @abstractmethod
    def gradient(self, step: Step, forward: str, parameters: list[str], seeds: dict[int, str]) -> list[str]:
        """A body that returns the gradients, and then what `forward` returns after the graph's own results.

        `seeds` has those of the results that are floats, by place."""

    @abstractmethod
    def compiler(self, step: Step, function: str, arguments: list[Array]) -> str: ...

    def constant(self, name: str) -> str:
        """That array inside a function, in a form that the compiler may fold."""
        return name

    def argument(self, step: Step, name: str) -> str:
        return name

    def drop(self, array: object) -> str:
        """Its views may still be made anew from it."""
        return ""

    def source(self, step: Step) -> str:
        return "\n".join(self._call(step, step.graph) if step.graph else self._lines(step, self._views))

    def _lines(self, step: Step, views: dict[str, View], needed: set[str] | None = None) -> list[str]:
        out = step.result
        if step.op == "array":
            return [self.array(step, numbers(step["values"]))]
        if step.is_view:
            root, steps = views.get(step.inputs[0].name, View(step.inputs[0].name))
            views[out.name] = View(root, (*steps, step))
            return [f"{out} = {self.viewed(step, step.inputs[0].name)}"]
        value, self.kernel = self.computed(step), step.op
        if step.request == "add":
            require_full_precision(step)
            value = f"({out} + {value})"
        return [f"{out} = {value}"] if out.is_new else self._write(out.name, value, views, needed)

    def _write(
        self, name: str, value: str, views: dict[str, View], needed: set[str] | None = None
    ) -> list[str]:
        root, steps = views.get(name, View(name))
        lines = [f"{root} = {self._through(root, steps, value)}"]
        for other, view in views.items():
            if view.root == root and (needed is None or other in needed):
                lines.append(f"{other} = {self._seen(root, view.steps)}")
        return lines

    def _seen(self, x: str, steps: tuple[Step, ...]) -> str:
        return self._seen(self.viewed(steps[0], x), steps[1:]) if steps else x

    def _through(self, x: str, steps: tuple[Step, ...], value: str) -> str:
        if not steps:
            return value
        step, value = steps[0], self._through(self.viewed(steps[0], x), steps[1:], value)
        if step.op == "permute":
            order = step.keys.get("order", [])
            return self.permuted(value, [order.index(axis) for axis in range(len(order))])
        return (
            self.reshaped(value, step.inputs[0].shape)
            if step.op == "reshape"
            else self.updated(step, x, value)
        )

    def _define(self, parameters: list[str], body: list[str], lines: list[str]) -> str:
        definition = f"({', '.join(parameters)}):\n{indented(body)}"
        function, is_new = self.once("graph", definition)
        if is_new:
            lines.append(f"def {function}{definition}")
        return function

    def _call(self, step: Step, graph: Graph) -> list[str]:
        parameters, written = [x.name for x in graph.parameters], graph.written()
        storages = Counter(x.storage for x in step.inputs)
        require(
            all(storages[step.inputs[i].storage] == 1 for i in written), "a write to overlapping arguments"
        )
        views: dict[str, View] = {}
        body, lines = [], list[str]()
        for place, inner in enumerate(graph.steps):
            later = {x.name for one in graph.steps[place + 1 :] for x in [*one.inputs, *one.results]}
            if step.of and inner.op == "batch_norm":  # a fused one takes its statistics for constants
                inner = replace(inner, keys=inner.keys | {"spelling": "composed"})
            body += self._lines(inner, views, later | set(graph.returned))
        returned = [*graph.returned, *(parameters[place] for place in written)]
        function = self._define(parameters, [*body, f"return {targets(returned)}"], lines)
        if step.of:
            function = self._differentiated(step, graph, function, lines)
        arguments = step.inputs
        if step["compile"] != "none":
            if constants := set(graph.constants) - set(step.of):
                arguments = [x for place, x in enumerate(step.inputs) if place not in constants]
                function = self._with_constants(step, function, constants)
            compiler = self.compiler(step, function, arguments)
            function, is_new = self.once("compiled", compiler)
            lines += [f"{function} = {compiler}"] * is_new
        names = {result.place: result.name for result in step.results}
        bound = [names.get(place, "result") for place in range(len(step.of or graph.returned))]
        given = call(function, *(self.argument(step, x.name) for x in arguments))
        lines.append(f"{targets([*bound, *(f'written{place}' for place in written)])} = {given}")
        for place in written:
            lines += self._write(step.inputs[place].name, f"written{place}", self._views)
        if not step.of:
            self._note_aliases(step, graph, views)
        self.kernel = ""
        return lines

    def _with_constants(self, step: Step, function: str, constants: set[int]) -> str:
        places = range(len(step.inputs))
        passed = [self.constant(step.inputs[i].name) if i in constants else f"given{i}" for i in places]
        return (
            f"lambda {', '.join(passed[i] for i in places if i not in constants)}: {call(function, *passed)}"
        )

    def _differentiated(self, step: Step, graph: Graph, function: str, lines: list[str]) -> str:
        is_kinked = any(one.op in _KINKED or (one.op == "relu" and one["alpha"]) for one in graph.steps)
        require(not is_kinked, "a gradient with a slope of the library's own at a kink")
        parameters = [x.name for x in graph.parameters]
        types = {x.name: x.dtype for x in [*graph.parameters, *(one.result for one in graph.steps)]}
        require(set(types.values()).isdisjoint(("bf16", "f16")), "a gradient that is summed in 16 bits")
        seeds = [f"seed{place}" for place in range(len(graph.returned))]
        of_floats = {}
        for place, (name, seed) in enumerate(
            zip(graph.returned, step.inputs[len(parameters) :], strict=True)
        ):
            require(seed.dtype == types[name], "a seed of another type")
            if seed.is_float:
                of_floats[place] = seeds[place]
        require(of_floats, "a gradient of integers")
        return self._define(
            [*parameters, *seeds], self.gradient(step, function, parameters, of_floats), lines
        )

    def _note_aliases(self, step: Step, graph: Graph, views: dict[str, View]) -> None:
        arguments = {x.name: given.name for x, given in zip(graph.parameters, step.inputs, strict=True)}
        storages = Counter(result.storage for result in step.results)
        for result in step.results:
            name = graph.returned[result.place]
            root, steps = views.get(name, View(name))
            if root in arguments:
                outer = self._views.get(arguments[root], View(arguments[root]))
                self._views[result.name] = View(outer.root, (*outer.steps, *steps))
            else:
                require(storages[result.storage] == 1, "two results in one storage")
