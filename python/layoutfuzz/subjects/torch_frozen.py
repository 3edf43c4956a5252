"""torch.compile with frozen weights, which is how models reach oneDNN's fused kernels"""

from __future__ import annotations

from layoutfuzz.adapter import require
from layoutfuzz.printing import call
from layoutfuzz.pytorch.compiled import Compiled
from layoutfuzz.steps import Step


class Frozen(Compiled):
    builds_on = ("torch-strided", "torch-aot", "torch-compile")
    freezes = True

    def invoke(self, step: Step, function: str, arguments: list[str], bound: str, lines: list[str]) -> str:
        """Inductor freezes only the parameters of a module, and only where no gradient is tracked."""
        assert step.graph is not None
        require(not step.of, "gradients with frozen weights")
        places, names = step.graph.constants, [x.name for x in step.graph.parameters]
        if places:
            module, is_new = self.once("module", (function, *(arguments[place] for place in places)))
            passed = [
                f"self.weights[{places.index(i)}]" if i in places else name for i, name in enumerate(names)
            ]
            own = [name for i, name in enumerate(names) if i not in places]
            weights = [f"torch.nn.Parameter({arguments[place]}, requires_grad=False)" for place in places]
            if is_new:
                lines += [
                    f"class {module.title()}(torch.nn.Module):",
                    f"    def {call('forward', 'self', *own)}: return {call(function, *passed)}",
                    f"{module} = {module.title()}().eval()",
                    f"{module}.weights = {call('torch.nn.ParameterList', weights)}",
                ]
            function, arguments = module, [x for i, x in enumerate(arguments) if i not in places]
        return f"with torch.no_grad(): {super().invoke(step, function, arguments, bound, lines)}"
