"""The operators as expressions, as far as the libraries without writes have them alike."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

from layoutfuzz.adapter import require
from layoutfuzz.printing import (
    ARITHMETIC,
    COMPARISONS,
    affine,
    call,
    require_floats,
    require_full_precision,
    require_held,
    require_one_type,
    subscript,
    weighted_sum,
)
from layoutfuzz.steps import Step

# These move or compare elements, so any type will do.
_OF_ANY_TYPE = ("flatten", "flip", "concat", "select", "pad", "gather", "min", "max", *COMPARISONS)
_ROUNDED_ONCE = (*ARITHMETIC, "abs", "square")


class Formulas(ABC):
    names: dict[str, str]
    """The library's functions, by TensorFlow's names for them."""
    unary: dict[str, str]
    """With `{x}` and the operator's keys."""

    @abstractmethod
    def cast(self, x: object, dtype: str) -> str: ...

    @abstractmethod
    def full(self, shape: list[int], value: float, dtype: str) -> str: ...

    @property
    def operators(self) -> list[str]:
        """Each of these is a method, but for those that work element by element."""
        return [
            *(name for name in self.unary if name != "leaky_relu"),
            *(
                "binary",
                "linear",
                "copy",
                "fill",
                "flatten",
                "flip",
                "concat",
                "select",
                "prelu",
                "sum",
                "cumsum",
            ),
            *("reduce", "matmul", "dense", "softmax", "log_softmax", "rms_norm", "layer_norm", "batch_norm"),
            *("pad", "gather", "scatter", "argmax", "conv", "pool"),
        ]

    def of(self, step: Step) -> str:
        if step.op in _OF_ANY_TYPE or (step.op == "scatter" and step["mode"] == "write"):
            require_one_type(step)
        elif step.op not in ("copy", "fill", "argmax"):
            (require_floats if step.op in _ROUNDED_ONCE else require_full_precision)(step)
        if step.op == "pad":
            require_held(step, step["value"])
        name = step.family if step.family in ("binary", "eltwise") else step.op
        formula: Callable[[Step], str] = getattr(
            self, {"deconv": "conv", "log_softmax": "softmax"}.get(name, name)
        )
        if step.op == "argmax":
            require(step.result.dtype == "s32", "an index of another type")
            return self.cast(formula(step), "s32")
        return formula(step)

    def apply(self, name: str, /, *positional: object, **named: object) -> str:
        return call(self.names[name], *positional, **named)

    def viewed(self, step: Step, x: str) -> str:
        if step.op in ("slice", "at"):
            return x + subscript(step)
        if step.op == "permute":
            return self.apply("transpose", x, step["order"]) if step.result.rank else x
        return self.apply("broadcast_to" if step.op == "expand" else "reshape", x, step.result.shape)

    def indices(self, step: Step) -> str:
        x, index = step.inputs[:2]
        require(x.size > 0, "indices into an empty array")
        return f"({self.cast(index, 's32')} % {x.shape[step.axis]})"

    def biased(self, image: str, step: Step) -> str:
        bias, spatial = step.input_at(2), step.result.rank - 2
        return f"({image} + {self.apply('reshape', bias, [bias.size] + [1] * spatial)})" if bias else image

    def copy(self, step: Step) -> str:
        x, out = step.inputs[0], step.result
        value = x.name if x.shape == out.shape else self.apply("reshape", x, out.shape)
        if step["scale"] != 1 or step["zero_point"]:
            require_full_precision(step)
            return f"(({value} - {step['zero_point']}) * {step['scale']})"
        require(x.dtype == out.dtype or out.is_float, "a conversion that would wrap around")
        return value if x.dtype == out.dtype else self.cast(value, out.dtype)

    def fill(self, step: Step) -> str:
        out, value = step.result, step["value"]
        require_held(step, value)
        return self.full(out.shape, value if out.is_float else int(value), out.dtype)

    def flatten(self, step: Step) -> str:
        return self.apply("reshape", step.inputs[0], step.result.shape)

    def flip(self, step: Step) -> str:
        x = step.inputs[0]
        return (
            f"{x}[{':, ' * step.axis}::-1]"
            if step.spelling == "method"
            else self.apply("flip", x, [step.axis])
        )

    def concat(self, step: Step) -> str:
        return self.apply("concat", [x.name for x in step.inputs], step.axis)

    def binary(self, step: Step) -> str:
        a, b = step.inputs
        if step.op in COMPARISONS:
            return self.cast(f"({a} {COMPARISONS[step.op]} {b})", step.result.dtype)
        return f"({a} {ARITHMETIC[step.op]} {b})" if step.op in ARITHMETIC else self.apply(step.op, a, b)

    def eltwise(self, step: Step) -> str:
        x = step.inputs[0]
        if step.op == "linear":
            return affine(x, step["alpha"], step["beta"])
        name = "leaky_relu" if step.op == "relu" and step["alpha"] else step.op
        return self.unary[name].format(x=x, **step.keys)

    def select(self, step: Step) -> str:
        a, b, condition = step.inputs
        return self.apply("where", f"{condition} != 0", a, b)

    def prelu(self, step: Step) -> str:
        x, slope = step.inputs
        return self.apply("where", f"{x} > 0", x, f"{x} * {slope}")

    def sum(self, step: Step) -> str:
        if step.spelling == "composed" and "scales" not in step.keys:
            return self.apply("reduce_sum", self.apply("stack", [x.name for x in step.inputs]), 0)
        return weighted_sum(step)

    def cumsum(self, step: Step) -> str:
        return self.apply("cumsum", step.inputs[0], step.axis)

    def reduce(self, step: Step) -> str:
        return self.apply(f"reduce_{step['mode']}", step.inputs[0], sorted(set(step["axes"])), keepdims=True)

    def matmul(self, step: Step) -> str:
        a, b, *bias = step.inputs
        summed = self.apply("einsum", '"...ij,...jk->...ik"', a, b)
        product = summed if step.spelling == "composed" else f"({a} @ {b})"
        return self.plus_bias(product, step) if bias else product

    def plus_bias(self, product: str, step: Step) -> str:
        return f"({product} + {step.inputs[2]})"

    def dense(self, step: Step) -> str:
        x, w = (
            one.name
            if one.rank == 2
            else self.apply("reshape", one, [one.shape[0], math.prod(one.shape[1:])])
            for one in step.inputs[:2]
        )
        product = f"({x} @ {self.apply('transpose', w)})"
        return self.plus_bias(product, step) if step.input_at(2) else product

    def softmax(self, step: Step) -> str:
        require(step.result.size > 0, "softmax of nothing")
        return self.apply(step.op, step.inputs[0], step.axis)

    def layer_norm(self, step: Step) -> str:
        x = step.inputs[0]
        return self._normalized(f"({x} - {self.apply('reduce_mean', x, -1, keepdims=True)})", step)

    def rms_norm(self, step: Step) -> str:
        return self._normalized(step.inputs[0].name, step)

    def batch_norm(self, step: Step) -> str:
        x = step.inputs[0]
        scale, shift, mean, variance = (
            one and self.apply("reshape", one, [one.size] + [1] * (x.rank - 2))
            for one in map(step.input_at, range(1, 5))
        )
        others = [0, *range(2, x.rank)]
        centred = f"({x} - {mean or self.apply('reduce_mean', x, others, keepdims=True)})"
        variance = variance or self.apply("reduce_mean", f"{centred} ** 2", others, keepdims=True)
        return self._scaled(centred, f"{variance} + {step['epsilon']}", scale, shift)

    def _normalized(self, x: str, step: Step) -> str:
        variance = self.apply("reduce_mean", f"{x} * {x}", -1, keepdims=True)
        return self._scaled(x, f"{variance} + {step['epsilon']}", step.input_at(1), step.input_at(2))

    def _scaled(self, x: str, variance: str, scale: object, shift: object) -> str:
        factor = self.apply("rsqrt", variance)
        return f"({x} * {factor}{f' * {scale}' if scale else ''}{f' + {shift}' if shift else ''})"
