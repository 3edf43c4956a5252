"""The steps of a program as an adapter gets them: valid, with shapes and types worked out."""

from __future__ import annotations

import builtins
import functools
import keyword
import math
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

FLOATS = ("f32", "f64", "bf16", "f16")
INTEGER_LIMITS = {"s32": (-(2**31), 2**31 - 1), "s8": (-128, 127), "u8": (0, 255)}

# As NumPy and the frameworks call them. A program has no s64, but an adapter may compute in it.
TYPE_NAMES = {
    "f32": "float32",
    "f64": "float64",
    "bf16": "bfloat16",
    "f16": "float16",
    "s64": "int64",
    "s32": "int32",
    "s8": "int8",
    "u8": "uint8",
}

# The names that printed source may use for its own ends.
_RESERVED = re.compile(
    r"torch|F|aten|config|ctypes|np|numpy|jax|jnp|lax|tf|os|sys|self|values|actual|tape|loss|flat|"
    r"(graph|compiled|module|Module|leaf|leaves|seed|seeds|result|given|wanted|written)\d*"
)


@functools.lru_cache(maxsize=4096)
def identifier(name: str) -> str:
    """A program's name as a variable that hides nothing. Two names never give the same."""
    stem = name.rstrip("_")
    is_taken = keyword.iskeyword(stem) or hasattr(builtins, stem) or _RESERVED.fullmatch(stem)
    return f"v{name}" if name.lstrip("v").startswith("__") else name + "_" if is_taken else name


class Array(NamedTuple):
    """An operand or a result. In a format string it stands for its variable."""

    name: str
    dtype: str
    shape: list[int]
    storage: int
    """A number that the views of one storage share."""
    overlap: str = ""
    """Of an input, with the array that the step writes: "same" if it is just that, "part", or nothing."""
    is_new: bool = False
    """Of a result: the step binds its name. Otherwise the step writes into it."""
    place: int = 0
    """Among the operands or the results that the operator can have."""

    def __str__(self) -> str:
        return self.name

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_float(self) -> bool:
        return self.dtype in FLOATS


@dataclass
class Graph:
    """A graph's steps, with the shapes and types of one call."""

    parameters: list[Array]
    constants: list[int]
    """The places of the parameters that are the same unwritten array in every call."""
    steps: list[Step]
    returned: list[str]

    def inner_steps(self, *ops: str) -> list[Step]:
        return [step for step in self.steps if step.op in ops]

    def written(self) -> list[int]:
        """The places of the parameters that it writes, directly or through a view."""
        roots = {parameter.name: place for place, parameter in enumerate(self.parameters)}
        places = set()
        for step in self.steps:
            if step.is_view and step.inputs[0].name in roots:
                roots[step.result.name] = roots[step.inputs[0].name]
            places |= {roots[out.name] for out in step.results if not out.is_new and out.name in roots}
        return sorted(places)


@dataclass
class Step:
    """One line of a program. docs/language.md says what each operator means."""

    op: str
    family: str
    keys: dict[str, Any]
    """All that have a value, defaults included."""
    inputs: list[Array]
    results: list[Array]
    request: str = "write"
    is_view: bool = False
    is_elementwise: bool = False
    graph: Graph | None = None
    """Of `call` and `grad`, whose inputs are the arguments and then any seeds."""
    of: list[int] = field(default_factory=list)
    """The places of the parameters that `grad` differentiates by."""

    def __getitem__(self, key: str) -> Any:
        return self.keys[key]

    @property
    def result(self) -> Array:
        return self.results[0]

    @property
    def axis(self) -> int:
        """The key of that name, by default the last axis."""
        return int(self.keys.get("axis", self.inputs[0].rank - 1))

    @property
    def spelling(self) -> str:
        return str(self.keys.get("spelling", "usual"))

    @property
    def order(self) -> list[int]:
        """The axes of a new result from the outermost to the innermost, or none if the step does not say."""
        return [ord(axis) - ord("a") for axis in self.keys.get("layout", "")]

    def input_at(self, place: int) -> Array | None:
        return next((x for x in self.inputs if x.place == place), None)


def _arrays(rows: list[list[Any]]) -> list[Array]:
    return [Array(identifier(row[0]), *row[1:]) for row in rows]


def decode_step(fields: dict[str, Any]) -> Step:
    """From what harness/python/describe.cpp writes."""
    step = Step(**fields)
    step.inputs, step.results = _arrays(fields["inputs"]), _arrays(fields["results"])
    if graph := fields.get("graph"):
        step.graph = Graph(
            _arrays(graph["parameters"]),
            graph["constants"],
            [decode_step(inner) for inner in graph["steps"]],
            [identifier(name) for name in graph["returned"]],
        )
    return step
