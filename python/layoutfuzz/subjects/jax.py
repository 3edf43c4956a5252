"""JAX, with its graphs under jit"""

from __future__ import annotations

import itertools
import math
from dataclasses import replace

from layoutfuzz import formulas
from layoutfuzz.adapter import Report, require
from layoutfuzz.functional import OFFER, Functional
from layoutfuzz.printing import Window, call, subscript
from layoutfuzz.steps import TYPE_NAMES, Array, Step

_UNARY = {
    **{name: f"jnp.{name}({{x}})" for name in ("abs", "square", "sqrt", "exp", "log", "tanh", "round")},
    "relu": "jax.nn.relu({x})",
    "leaky_relu": "jax.nn.leaky_relu({x}, {alpha})",
    "elu": "jax.nn.elu({x}, {alpha})",
    "clip": "jnp.clip({x}, {alpha}, {beta})",
    "sigmoid": "jax.nn.sigmoid({x})",
    "gelu": "jax.nn.gelu({x}, approximate=False)",
    "gelu_tanh": "jax.nn.gelu({x})",
    "hardswish": "jax.nn.hard_swish({x})",
    "swish": "({x} * jax.nn.sigmoid({x} * {alpha}))",
    "soft_relu": "jax.nn.softplus({x})",
}
_CAPS = {"sse41": "SSE4_2", "avx": "AVX", "avx2": "AVX2", "avx512_core": "AVX512"}
_PROGRAMS_PER_CACHE = 50
_programs = itertools.count(1)


def _padding(window: Window) -> list[tuple[int, int]]:
    return list(zip(window.pad, window.pad_end, strict=True))


class Formulas(formulas.Formulas):
    unary = _UNARY
    names = {
        **{name: f"jnp.{name}" for name in ("reshape", "flip", "where", "cumsum", "pad", "stack", "einsum")},
        **{f"reduce_{name}": f"jnp.{name}" for name in ("sum", "mean", "min", "max")},
        **{name: f"jax.nn.{name}" for name in ("softmax", "log_softmax")},
        "concat": "jnp.concatenate",
        "transpose": "jnp.transpose",
        "broadcast_to": "jnp.broadcast_to",
        "min": "jnp.minimum",
        "max": "jnp.maximum",
        "rsqrt": "lax.rsqrt",
    }

    def cast(self, x: object, dtype: str) -> str:
        return f"{x}.astype(jnp.{TYPE_NAMES[dtype]})"

    def full(self, shape: list[int], value: float, dtype: str) -> str:
        return call("jnp.full", shape, value, f"jnp.{TYPE_NAMES[dtype]}")

    def binary(self, step: Step) -> str:
        """By a divisor that it broadcasts itself, XLA multiplies with the reciprocal."""
        a, b = step.inputs
        if step.op == "div" and b.size < step.result.size:
            return f"({a} / {call('jnp.broadcast_to', b, step.result.shape)})"
        return super().binary(step)

    def pad(self, step: Step) -> str:
        ends, mode = list(zip(step["before"], step["after"], strict=True)), step["mode"]
        value = step["value"] if mode == "constant" else None
        require(ends and (mode == "constant" or step.inputs[0].size), "this padding of nothing")
        return call("jnp.pad", step.inputs[0], ends, f'"{mode}"', constant_values=value)

    def gather(self, step: Step) -> str:
        return call("jnp.take_along_axis", step.inputs[0], self.indices(step), step.axis)

    def scatter(self, step: Step) -> str:
        x, _, updates = step.inputs
        grid = f"jnp.indices({updates.shape}, sparse=True)"
        places = [self.indices(step) if axis == step.axis else f"{grid}[{axis}]" for axis in range(x.rank)]
        return f"{x}.at[{', '.join(places)}].{'add' if step['mode'] == 'add' else 'set'}({updates})"

    def argmax(self, step: Step) -> str:
        return call("jnp.argmax", step.inputs[0], step.axis, keepdims=True)

    def conv(self, step: Step) -> str:
        x, w = step.inputs[:2]
        window = Window.of_weights(step, w)
        groups = step["groups"] if step["groups"] > 1 else None
        if step.op == "conv":
            given: list[object] = [x, w, window.stride, _padding(window), None, window.dilation]
        else:
            ends = [
                (span - 1 - a, span - 1 - b)
                for span, (a, b) in zip(window.spans, _padding(window), strict=True)
            ]
            flipped = call("jnp.flip", w, list(range(2, w.rank)))
            given = [x, flipped, [1] * len(ends), ends, window.stride, window.dilation]
        return self.biased(call("lax.conv_general_dilated", *given, feature_group_count=groups), step)

    def pool(self, step: Step) -> str:
        x, window, mode = step.inputs[0], Window.of_pooling(step), step["mode"]
        geometry = [1, 1, *window.kernel], [1, 1, *window.stride], [(0, 0), (0, 0), *_padding(window)]
        dilation = [1, 1, *window.dilation] if max(window.dilation) > 1 else None
        if mode == "max":
            return call("lax.reduce_window", x, "-jnp.inf", "lax.max", *geometry, window_dilation=dilation)
        total, count = (
            call("lax.reduce_window", one, 0.0, "lax.add", *geometry, window_dilation=dilation)
            for one in (x, f"jnp.ones_like({x})")
        )
        return f"({total} / {count if mode == 'avg' else math.prod(window.kernel)})"


class Jax(Functional):
    library = "jax"
    offer = replace(
        OFFER,
        operators=[*Formulas().operators, "deconv"],
        graph_percent=100,  # outside a graph, JAX compiles each step by itself
        spellings=["method", "composed", "donating"],
    )

    def prelude(self, isa: str, threads: int) -> str:
        cap = (
            f'import os\nos.environ["XLA_FLAGS"] = "--xla_cpu_max_isa={_CAPS[isa]}"\n' if isa in _CAPS else ""
        )
        imports = "import jax, jax.numpy as jnp, numpy as np\nfrom jax import lax"
        return f'{cap}{imports}\njax.config.update("jax_enable_x64", True)'

    def array(self, step: Step, values: str) -> str:
        x = step.result
        return f"{x} = jax.device_put(np.array({values}, jnp.{TYPE_NAMES[x.dtype]}).reshape({x.shape}))"

    def viewed(self, step: Step, x: str) -> str:
        return Formulas().viewed(step, x)

    def updated(self, step: Step, x: str, value: str) -> str:
        if step.op == "slice" and step["step"] == 1 and step.spelling == "composed":
            return call("lax.dynamic_update_slice_in_dim", x, value, step["begin"], step.axis)
        return f"{x}.at{subscript(step)}.set({value})"

    def reshaped(self, x: str, shape: list[int]) -> str:
        return call("jnp.reshape", x, shape)

    def permuted(self, x: str, order: list[int]) -> str:
        return call("jnp.transpose", x, order)

    def computed(self, step: Step) -> str:
        return Formulas().of(step)

    def gradient(self, step: Step, forward: str, parameters: list[str], seeds: dict[int, str]) -> list[str]:
        loss = " + ".join(f"(result[{place}] * {seed}).sum()" for place, seed in seeds.items())
        return [
            f"def {call('loss', *parameters)}:",
            f"    result = {call(forward, *parameters)}",
            f"    return {loss}, result[{len(step.inputs) - len(parameters)}:]",
            f"result, written = {call(call('jax.grad', 'loss', step.of, has_aux=True), *parameters)}",
            "return [*result, *written]",
        ]

    def compiler(self, step: Step, function: str, arguments: list[Array]) -> str:
        donated = list(range(len(arguments))) if step.spelling == "donating" else None
        return call("jax.jit", function, donate_argnums=donated)

    def argument(self, step: Step, name: str) -> str:
        return f"{name}.copy()" if step.spelling == "donating" else name

    def refusal(self, error: Exception) -> str | None:
        return str(error).partition("\n")[0][:100] if isinstance(error, NotImplementedError) else None

    def issue(self, report: Report) -> str:
        system = "### System info (python version, jaxlib version, accelerator, etc.)"
        return (
            f"# {report.title}\n\n### Description\n\n{report.description}\n\n{system}\n\n{report.versions}\n"
        )

    def finish(self) -> None:
        """Each compiled function holds memory mappings, of which a process can have only so many."""
        if next(_programs) % _PROGRAMS_PER_CACHE == 0:
            import jax

            jax.clear_caches()
