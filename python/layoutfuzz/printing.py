"""What the adapters share in turning steps into source."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from layoutfuzz.adapter import Refused, require
from layoutfuzz.steps import INTEGER_LIMITS, Array, Step

COMPARISONS = {"ge": ">=", "gt": ">", "le": "<=", "lt": "<", "eq": "==", "ne": "!="}
ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "div": "/"}

# Where a library lacks the types of such a step, casts around it are what a user would write.
CONVERTED_FAMILIES = ("copy", "binary", "eltwise", "sum", "select", "prelu", "reduce", "cumsum", "concat")

# By operator, the place of an operand that holds no data.
_SELECTORS = {"select": 2, "gather": 1, "scatter": 1}


class UnsuitedTypes(Refused):
    """The step could be printed in a wider type."""


def literal(value: object) -> str:
    """A number or a list of them as source. Anything else is source already."""
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    return str(value)


def numbers(values: Sequence[float]) -> str:
    """A list of exactly those, which is short if they repeat."""
    items = [
        int(value) if value.is_integer() and abs(value) < 2**31 else value for value in map(float, values)
    ]
    for period in range(1, min(len(items) // 3, 256) + 1 if len(items) > 16 else 0):
        if items[period:] == items[:-period]:
            times, rest = divmod(len(items), period)
            return f"{literal(items[:period])} * {times}" + (f" + {literal(items[:rest])}" if rest else "")
    return literal(items)


def arguments(*positional: object, **named: object) -> list[str]:
    """Leaves out the named ones that are None."""
    return [*map(literal, positional), *(f"{k}={literal(v)}" for k, v in named.items() if v is not None)]


def call(function: str, /, *positional: object, **named: object) -> str:
    return f"{function}({', '.join(arguments(*positional, **named))})"


def targets(names: Iterable[object]) -> str:
    """The left side of an assignment that unpacks a sequence."""
    return f"[{', '.join(map(str, names))}]"


def indented(lines: Iterable[str]) -> str:
    return textwrap.indent("\n".join(filter(None, lines)), "    ")


def subscript(step: Step) -> str:
    """The index of a `slice` or an `at`."""
    if step.op == "at":
        return f"[{':, ' * step.axis}{step['index']}]"
    stride = f":{step['step']}" if step["step"] > 1 else ""
    return f"[{':, ' * step.axis}{step['begin']}:{step['end']}{stride}]"


def cap(isa: str) -> str:
    """The lines that cap oneDNN's instruction set."""
    return f'import os\nos.environ["ONEDNN_MAX_CPU_ISA"] = "{isa.upper()}"\n' if isa else ""


def data_of(step: Step) -> list[Array]:
    """The inputs but indices and conditions."""
    return [x for x in step.inputs if x.place != _SELECTORS.get(step.op)]


def require_types(condition: object, otherwise: str) -> None:
    if not condition:
        raise UnsuitedTypes(otherwise)


def require_one_type(step: Step) -> None:
    require_types(all(x.dtype == step.result.dtype for x in data_of(step)), "these types together")


def require_floats(step: Step) -> None:
    """Libraries wrap integers around, where the language saturates them."""
    require_one_type(step)
    require_types(step.result.is_float, "this operator on integers")


def require_full_precision(step: Step) -> None:
    """For source that rounds what it has so far to the arrays' type, where the language computes in f32."""
    require_floats(step)
    require_types(step.result.dtype in ("f32", "f64"), "a result that is rounded to 16 bits more than once")


def require_held(step: Step, number: float) -> None:
    """Libraries refuse a constant that the result's type cannot hold, or wrap it around."""
    dtype = step.result.dtype
    low, high = INTEGER_LIMITS.get(dtype, (-65504, 65504) if dtype == "f16" else (-3e38, 3e38))
    is_whole = step.result.is_float or number.is_integer()
    require(low <= number <= high and is_whole, "a number that the type cannot hold")


def widened(step: Step, cast: Callable[[str, str], str], wide: str | None = None) -> Step:
    """The step with its data cast to one type that holds them all, and a new result of that type."""
    types = {x.dtype for x in [*data_of(step), step.result]}
    dtype = wide or ("f64" if types & {"f64", "s32"} else "f32")
    data = data_of(step)
    inputs = [
        x._replace(name=cast(x.name, dtype), dtype=dtype, overlap="") if x in data and x.dtype != dtype else x
        for x in step.inputs
    ]
    result = step.result._replace(dtype=dtype, is_new=True)
    return replace(step, inputs=inputs, results=[result], request="write")


def scaled(x: object, scale: float) -> str:
    return str(x) if scale == 1 else f"{x} * {scale}"


def weighted_sum(step: Step) -> str:
    """A `sum` by Python's operators."""
    first, *scales = step.keys.get("scales", [1.0] * len(step.inputs))
    lead = scaled(step.inputs[0], first) if scales else f"{step.inputs[0]} * {first}"
    return f"({' + '.join([lead, *map(scaled, step.inputs[1:], scales)])})"


def affine(x: object, alpha: float, beta: float) -> str:
    product = f"-{x}" if alpha == -1 else f"{x} * {alpha}"
    return f"({product} + {beta})" if beta else f"({product})"


class Definitions:
    """The functions that a program's source has defined so far."""

    def __init__(self) -> None:
        self._defined: dict[object, str] = {}

    @property
    def has_definitions(self) -> bool:
        return bool(self._defined)

    def once(self, stem: str, key: object) -> tuple[str, bool]:
        """A name for what `key` stands for, and whether it is yet to be defined."""
        is_new = (stem, key) not in self._defined
        if is_new:
            earlier = sum(name.startswith(stem) for name in self._defined.values())
            self._defined[stem, key] = f"{stem}{earlier + 1}" if earlier else stem
        return self._defined[stem, key], is_new


@dataclass
class Window:
    """Of a convolution or a pooling, with a number for each spatial dim."""

    kernel: list[int]
    stride: list[int]
    dilation: list[int]
    pad: list[int]
    pad_end: list[int]

    @staticmethod
    def of(step: Step, kernel: list[int], rank: int) -> Window:
        keys = (kernel, step["stride"], step["dilation"], step["pad"], step["pad_end"])
        return Window(*(dims * rank if len(dims) == 1 else dims for dims in keys))

    @staticmethod
    def of_weights(step: Step, weights: Array) -> Window:
        require(weights.size > 0, "empty weights")
        return Window.of(step, weights.shape[2:], weights.rank - 2)

    @staticmethod
    def of_pooling(step: Step) -> Window:
        return Window.of(step, step["kernel"], step.inputs[0].rank - 2)

    @property
    def spans(self) -> list[int]:
        return [(size - 1) * gap + 1 for size, gap in zip(self.kernel, self.dilation, strict=True)]
