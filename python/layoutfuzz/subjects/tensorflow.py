"""TensorFlow with oneDNN, with its graphs under tf.function"""

from __future__ import annotations

import importlib
import os
import re
from dataclasses import replace
from typing import Any

from layoutfuzz import formulas
from layoutfuzz.adapter import Report, require
from layoutfuzz.functional import OFFER, Functional
from layoutfuzz.printing import Window, call, cap
from layoutfuzz.steps import TYPE_NAMES, Array, Step

_UNARY = {
    **{name: f"tf.math.{name}({{x}})" for name in ("abs", "square", "sqrt", "exp", "log", "tanh", "round")},
    "relu": "tf.nn.relu({x})",
    "leaky_relu": "tf.nn.leaky_relu({x}, {alpha})",
    "clip": "tf.clip_by_value({x}, {alpha}, {beta})",
    "sigmoid": "tf.sigmoid({x})",
    "gelu": "tf.nn.gelu({x})",
    "gelu_tanh": "tf.nn.gelu({x}, approximate=True)",
    "swish": "tf.nn.silu({x}, {alpha})",
    "soft_relu": "tf.nn.softplus({x})",
}
_ORDERS = {3: '"NCW"', 4: '"NCHW"', 5: '"NCDHW"'}
# How TensorFlow says that it has no kernel.
_LACKS = re.compile(
    r"Could not find device for node|No OpKernel was registered|No gradient defined"
    r"|not (?:yet |currently )?(?:supported|implemented)|only supports?"
    r"|Detected unsupported operations|not in (?:the )?list of allowed values"
)
# What may stand before the cause of an error in a graph: a traceback, and the names of nodes.
_WHEREABOUTS = re.compile(
    r"\AGraph execution error:|^Detected at node .*(?:\n+ .*)*|\{\{function_node .*?\}\}", re.M
)


def _type(dtype: str) -> str:
    return f"tf.{TYPE_NAMES[dtype]}"


def _channels_last(x: Array) -> str:
    return call("tf.transpose", x, [0, *range(2, x.rank), 1])


def _channels_first(image: str, rank: int) -> str:
    return call("tf.transpose", image, [0, rank - 1, *range(1, rank - 1)])


def _padding(step: Step, window: Window) -> str | None:
    """The word for it, if there is one."""
    ends = list(zip(window.pad, window.pad_end, strict=True))
    same = []
    for length, span, stride in zip(step.inputs[0].shape[2:], window.spans, window.stride, strict=True):
        total = max((-(-length // stride) - 1) * stride + span - length, 0)
        same.append((total // 2, total - total // 2))
    return '"VALID"' if set(ends) == {(0, 0)} else '"SAME"' if ends == same else None


class Formulas(formulas.Formulas):
    unary = _UNARY
    names = {
        **{name: f"tf.{name}" for name in ("reshape", "where", "cumsum", "stack", "einsum", "concat")},
        **{name: f"tf.{name}" for name in ("transpose", "broadcast_to")},
        **{f"reduce_{name}": f"tf.reduce_{name}" for name in ("sum", "mean", "min", "max")},
        **{name: f"tf.nn.{name}" for name in ("softmax", "log_softmax")},
        "flip": "tf.reverse",
        "min": "tf.minimum",
        "max": "tf.maximum",
        "rsqrt": "tf.math.rsqrt",
    }

    def cast(self, x: object, dtype: str) -> str:
        return call("tf.cast", x, _type(dtype))

    def full(self, shape: list[int], value: float, dtype: str) -> str:
        return call("tf.fill", shape, call("tf.constant", value, _type(dtype)))

    def binary(self, step: Step) -> str:
        """With `==`, shapes that do not fit give a scalar, so unknown sizes leave the rank unknown."""
        if step.op not in ("eq", "ne"):
            return super().binary(step)
        return self.cast(
            call("tf.equal" if step.op == "eq" else "tf.not_equal", *step.inputs), step.result.dtype
        )

    def plus_bias(self, product: str, step: Step) -> str:
        bias = step.inputs[2]
        if bias.shape == step.result.shape[-1:] and step.spelling != "method":
            return call("tf.nn.bias_add", product, bias)
        return super().plus_bias(product, step)

    def pad(self, step: Step) -> str:
        x, ends = step.inputs[0], [list(pair) for pair in zip(step["before"], step["after"], strict=True)]
        require(ends and step["mode"] in ("constant", "reflect"), "this padding")
        if step["mode"] == "reflect":
            require(x.size, "the mirror image of nothing")
            return call("tf.pad", x, ends, '"REFLECT"')
        return call("tf.pad", x, ends, constant_values=step["value"] if x.is_float else int(step["value"]))

    def _places(self, step: Step, shape: list[int]) -> str:
        grid = f"np.indices({shape}, np.int32)"
        indices = call("tf.broadcast_to", self.indices(step), shape)
        return call(
            "tf.stack",
            [indices if axis == step.axis else f"{grid}[{axis}]" for axis in range(len(shape))],
            -1,
        )

    def gather(self, step: Step) -> str:
        x, index = step.inputs
        if index.size == index.shape[step.axis]:
            return call("tf.gather", x, call("tf.reshape", self.indices(step), [index.size]), axis=step.axis)
        return call("tf.gather_nd", x, self._places(step, step.result.shape))

    def scatter(self, step: Step) -> str:
        x, _, updates = step.inputs
        function = f"tf.tensor_scatter_nd_{'add' if step['mode'] == 'add' else 'update'}"
        return call(function, x, self._places(step, updates.shape), updates)

    def argmax(self, step: Step) -> str:
        return call("tf.expand_dims", call("tf.argmax", step.inputs[0], step.axis), step.axis)

    def conv(self, step: Step) -> str:
        x, w = step.inputs[:2]
        window = Window.of_weights(step, w)
        is_depthwise = step["groups"] == x.shape[1] > 1
        is_square = x.rank == 4 and len(set(window.stride)) == 1
        require(step["groups"] == 1 or (is_depthwise and is_square), "these groups")
        require(max(window.stride) == 1 or max(window.dilation) == 1, "a stride together with a dilation")
        # Without transposes around it, it can be fused with its neighbours.
        order = _ORDERS[x.rank] if step.spelling in ("method", "operator") else None
        image, padding = x.name if order else _channels_last(x), _padding(step, window)
        if padding is None or step.spelling == "composed":
            ends = [[0, 0], *map(list, zip(window.pad, window.pad_end, strict=True))]
            ends.insert(1 if order else len(ends), [0, 0])
            image, padding = call("tf.pad", image, ends), '"VALID"'
        filters = call("tf.transpose", w, [*range(2, w.rank), 1, 0])
        function, strides = "tf.nn.convolution", window.stride
        if is_depthwise:
            function, strides = "tf.nn.depthwise_conv2d", [1, 1, *strides] if order else [1, *strides, 1]
            filters = call("tf.reshape", filters, [*window.kernel, x.shape[1], -1])
        image = call(function, image, filters, strides, padding, data_format=order, dilations=window.dilation)
        if bias := step.input_at(2):
            image = call("tf.nn.bias_add", image, bias, data_format=order)
        return image if order else _channels_first(image, x.rank)

    def batch_norm(self, step: Step) -> str:
        x = step.inputs[0]
        if len(step.inputs) < 5 or x.rank != 4 or x.dtype != "f32" or step.spelling == "composed":
            return super().batch_norm(step)
        return (
            call("tf.compat.v1.nn.fused_batch_norm", *step.inputs, step["epsilon"], _ORDERS[4], False) + "[0]"
        )

    def pool(self, step: Step) -> str:
        x, window, mode = step.inputs[0], Window.of_pooling(step), step["mode"]
        padding = _padding(step, window)
        require(padding and max(window.dilation) == 1, "this window")
        require(mode != "avg_padded" or padding == '"VALID"', "an average with the padding")
        function = f"tf.nn.{mode[:3]}_pool{x.rank - 2}d"
        return _channels_first(
            call(function, _channels_last(x), window.kernel, window.stride, padding), x.rank
        )


class TensorFlow(Functional):
    library = "tensorflow"
    offer = replace(
        OFFER,
        operators=Formulas().operators,
        most_rank=5,
        spellings=["method", "operator", "composed", "dynamic", "xla"],
    )

    def load(self) -> None:
        os.environ.update(TF_ENABLE_ONEDNN_OPTS="1", TF_CPP_MIN_LOG_LEVEL="3")
        importlib.import_module("tensorflow").get_logger().setLevel("CRITICAL")

    def prelude(self, isa: str, threads: int) -> str:
        imports = cap(isa) or "import os\n"
        return (
            f'{imports}os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"\nimport numpy as np, tensorflow as tf\n'
            f"tf.config.threading.set_intra_op_parallelism_threads({threads})"
        )

    def array(self, step: Step, values: str) -> str:
        x = step.result
        return f"{x} = tf.constant(np.array({values}, {_type(x.dtype)}.as_numpy_dtype).reshape({x.shape}))"

    def export(self, value: Any) -> Any:
        return value.numpy()

    def viewed(self, step: Step, x: str) -> str:
        return Formulas().viewed(step, x)

    def updated(self, step: Step, x: str, value: str) -> str:
        axis, is_slice = step.axis, step.op == "slice"
        begin, end = (step["begin"], step["end"]) if is_slice else (step["index"], step["index"] + 1)
        return call(
            "tf.raw_ops.TensorStridedSliceUpdate",
            input=x,
            begin=[0] * axis + [begin],
            end=[*step.inputs[0].shape[:axis], end],
            strides=[1] * axis + [step.keys.get("step", 1)],
            value=value if is_slice else call("tf.expand_dims", value, axis),
        )

    def reshaped(self, x: str, shape: list[int]) -> str:
        return call("tf.reshape", x, shape)

    def permuted(self, x: str, order: list[int]) -> str:
        return call("tf.transpose", x, order) if order else x

    def computed(self, step: Step) -> str:
        return Formulas().of(step)

    def gradient(self, step: Step, forward: str, parameters: list[str], seeds: dict[int, str]) -> list[str]:
        leaves, results = [parameters[place] for place in step.of], [f"result[{place}]" for place in seeds]
        gradients = call("tape.gradient", results, leaves, list(seeds.values()), '"zero"')
        written = f"result[{len(step.inputs) - len(parameters)}:]"
        return [
            *(f"{name} = tf.identity({name})" for name in leaves),  # one tensor may be two arguments
            "with tf.GradientTape() as tape:",
            f"    {call('tape.watch', leaves)}",
            f"    result = {call(forward, *parameters)}",
            f"return [*map(tf.convert_to_tensor, {gradients}), *{written}]",
        ]

    def compiler(self, step: Step, function: str, arguments: list[Array]) -> str:
        any_size = [call("tf.TensorSpec", [None] * x.rank, _type(x.dtype)) for x in arguments]
        return call(
            "tf.function",
            function,
            autograph=False,
            jit_compile=step.spelling == "xla" or None,
            input_signature=any_size if step.spelling == "dynamic" else None,
        )

    def constant(self, name: str) -> str:
        return f"tf.constant({name}.numpy())"

    def message(self, error: BaseException) -> str:
        return _WHEREABOUTS.sub("", str(error)).strip()

    def refusal(self, error: Exception) -> str | None:
        lack = _LACKS.search(str(error))
        if lack is None and type(error).__name__ != "UnimplementedError":
            return None
        return f"{type(error).__name__}: {lack[0] if lack else 'no kernel'}"

    compiler_refusal = refusal

    def issue(self, report: Report) -> str:
        sections = {
            "Issue type": "Bug",
            "TensorFlow version": report.release,
            "OS platform and distribution": report.system,
            "Current behavior?": report.summary,
            "Standalone code to reproduce the issue": report.script,
        }
        return f"# {report.title}\n" + "".join(f"\n### {name}\n\n{text}\n" for name, text in sections.items())
