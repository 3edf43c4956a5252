"""A graph as a Python function, which a subject may compile, and its gradients by autograd."""

from __future__ import annotations

import importlib
from dataclasses import replace

from layoutfuzz.adapter import require
from layoutfuzz.printing import Definitions, call, indented, targets
from layoutfuzz.pytorch import pinned
from layoutfuzz.pytorch.base import squeezing
from layoutfuzz.pytorch.strided import Eager
from layoutfuzz.steps import Graph, Step


class Functions(Eager, Definitions):
    def __init__(self) -> None:
        Eager.__init__(self)
        Definitions.__init__(self)

    def load(self) -> None:
        """Autograd's first call imports SymPy, which would cost each fork half a second."""
        importlib.import_module("torch.fx.experimental.symbolic_shapes")

    def source(self, step: Step) -> str:
        if step.graph is None:
            return super().source(step)
        if "aten" in step.keys:
            source, self.kernel = pinned.source(step, step.graph)
            return source
        lines: list[str] = []
        function = self._define(step, step.graph, lines)
        if step.of:
            self._differentiate(step, step.graph, function, lines)
        else:
            names = {result.place: result.name for result in step.results}
            bound = targets(names.get(place, "result") for place in range(len(step.graph.returned)))
            lines.append(
                self.invoke(step, function, [x.name for x in step.inputs], bound if names else "", lines)
            )
        self.kernel = ""
        return "\n".join(lines)

    def invoke(self, step: Step, function: str, arguments: list[str], bound: str, lines: list[str]) -> str:
        """The statement that calls a function and binds its results. It may add lines before that."""
        return f"{bound} = {call(function, *arguments)}" if bound else call(function, *arguments)

    def _define(self, step: Step, graph: Graph, lines: list[str]) -> str:
        """Calls whose steps have the same source share the function, whatever their shapes."""
        self.tracks_gradients = bool(step.of)
        try:
            body = indented(
                [*(self._inner(one, graph) for one in graph.steps), f"return {targets(graph.returned)}"]
            )
        finally:
            self.tracks_gradients = False
        definition = f"({', '.join(map(str, graph.parameters))}):\n{body}"
        function, is_new = self.once("graph", definition)
        if is_new:
            lines.append(f"def {function}{definition}")
        return function

    def _inner(self, step: Step, graph: Graph) -> str:
        """PyTorch has no `view` of some layouts, and the rest of a graph should not be lost for that."""
        out = step.result
        # Not every foreach form has a derivative, and autograd lets none of several views be written.
        if self.tracks_gradients and step.spelling == "foreach" and (step.is_view or not out.is_new):
            step = replace(step, keys=step.keys | {"spelling": "method"})
        outputs = [x for one in graph.steps for x in one.results if not x.is_new or x.name in graph.returned]
        must_alias = any(x.storage == out.storage for x in outputs)
        if step.op == "reshape" and not must_alias and not squeezing(step, ""):
            return f"{out} = {step.inputs[0]}.reshape({out.shape})"
        is_viewed = any(one.result.storage == out.storage for one in graph.inner_steps("reshape"))
        has_any_layout = (
            out.is_new and out.rank > 1 and not (step.is_view or step.op == "array" or step.order)
        )
        source = super().source(step)
        return (
            f"{source}; {out} = {out}.contiguous()" if must_alias and is_viewed and has_any_layout else source
        )

    def _differentiate(self, step: Step, graph: Graph, function: str, lines: list[str]) -> None:
        require(not graph.inner_steps("bitcast"), "a gradient through a view as another type")
        require(not graph.inner_steps("clip", "hardswish"), "a gradient with another slope at a kink")
        count, written = len(graph.parameters), graph.written()
        arguments, leaves = [], {}
        for place, x in enumerate(step.inputs[:count]):
            if place not in step.of:
                arguments.append(f"{x}.detach()" if place in written else x.name)
                continue
            # A leaf may not be written, so the argument becomes a copy of one.
            leaves[place] = leaf = f"leaf{place}"
            lines.append(f"{leaf} = {x}.{'clone' if place in written else 'detach'}().requires_grad_()")
            arguments.append(f"{x}.detach().copy_({leaf})" if place in written else leaf)
        lines.append(self.invoke(step, function, arguments, "result", lines))
        seeds = targets(step.inputs[count:])
        lines.append(f"wanted = [pair for pair in zip(result, {seeds}) if pair[0].requires_grad]")
        given = ("[y for y, _ in wanted]", [leaves[place] for place in step.of], "[dy for _, dy in wanted]")
        lines.append(f"result = {call('torch.autograd.grad', *given, materialize_grads=True)}")
        # Autograd may give a seed itself, or one tensor twice.
        lines += [f"{out} = result[{out.place}].detach().clone()" for out in step.results]
