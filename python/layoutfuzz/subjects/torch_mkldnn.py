"""PyTorch's opaque tensors, in oneDNN's layouts

They have no slices, so those are views of `to_dense`. Such a strided array is passed as it is
where PyTorch takes one, as for weights, and is converted elsewhere.
"""

from __future__ import annotations

from typing import Any

from layoutfuzz.adapter import Offer, require
from layoutfuzz.printing import call, require_floats
from layoutfuzz.pytorch import windows
from layoutfuzz.pytorch.base import Torch, row_major, torch_type, view
from layoutfuzz.pytorch.elementwise import slope_vector
from layoutfuzz.pytorch.forms import Form, function, method
from layoutfuzz.pytorch.products import matrix
from layoutfuzz.steps import Array, Step

# Blocks come from a convolution with the identity, whose weights grow as the square of the channels.
_MOST_BLOCKED_CHANNELS = 128
_ATEN = "torch.ops.aten."


class Opaque(Torch):
    offer = Offer(
        operators=[
            *("copy", "flatten", "add", "mul", "sum", "prelu", "relu", "relu_grad", "gelu", "gelu_grad"),
            *("sigmoid", "tanh", "conv", "deconv", "conv_grad_data", "conv_grad_weights", "dense"),
            *("dense_grad_data", "dense_grad_weights", "pool", "pool_grad", "softmax", "batch_norm"),
            *("batch_norm_grad", "batch_norm_grad_scale", "batch_norm_grad_shift"),
        ],
        dtypes=["f32", "bf16", "f16", "s8", "u8"],
        mixed_types=True,
        least_rank=1,
        most_rank=5,
        layouts=["channel_blocks"],
        views=["slice", "at", "reshape", "permute", "expand"],
        aliasing="loose",
        requests=["write", "inplace"],
        overlap="any_input",
    )

    def __init__(self) -> None:
        self._strided: set[str] = set()
        self._blocked: set[str] = set()

    def expression(self, name: str) -> str:
        return f"{name}.to_dense()"

    def export(self, value: Any) -> Any:
        return super().export(value.to_dense())

    def array(self, step: Step, values: str) -> str:
        x = step.result
        self._strided.discard(x.name)
        opaque = f"{row_major(x, values)}.to_mkldnn()"
        is_blocked = any(map(str.isdigit, step["layout"]))
        if (
            not is_blocked
            or x.rank < 3
            or not x.size
            or x.shape[1] > _MOST_BLOCKED_CHANNELS
            or x.dtype != "f32"
        ):
            return f"{x} = {opaque}"
        # The size of the blocks is oneDNN's choice.
        self._blocked.add(x.name)
        identity = f"torch.eye({x.shape[1]}).view({[x.shape[1]] * 2 + [1] * (x.rank - 2)})"
        return f"{x} = F.conv{x.rank - 2}d({opaque}, {identity})"

    def source(self, step: Step) -> str:
        out = step.result
        if step.is_view:
            return f"{out} = {self._view(step)}"
        form, is_strided = self._compute(step)
        self.kernel, value = form.name, form.value()
        if out.is_new:
            if is_strided:
                self._strided.add(out.name)
            return f"{out} = {value}"
        if out.name in self._strided:
            return f"{out}.copy_({value}{'' if is_strided else '.to_dense()'})"
        if step.request == "inplace" and step.inputs[0].overlap == "same" and form.in_place:
            self.kernel += "_"
            return form.in_place.format(out)
        if form.name == "clone":
            return f"{out}.copy_({form.arguments[0]})"
        if not form.out:
            return f"{out}.copy_({value}{'.to_mkldnn()' if is_strided else ''})"
        self.kernel += ".out"
        return form.value("usual", f"out={out}")

    def _opaque(self, x: Array | None) -> str | None:
        return x and (f"{x}.to_mkldnn()" if x.name in self._strided else x.name)

    def _dense(self, x: Array | None) -> str | None:
        return x and (x.name if x.name in self._strided else f"{x}.to_dense()")

    def _either(self, x: Array | None) -> str | None:
        """Beside an opaque image, weights may be strided if they are f32."""
        return x.name if x and x.dtype == "f32" else self._opaque(x)

    def _view(self, step: Step) -> str:
        x = step.inputs[0]
        if x.name in self._strided or step.op not in ("reshape", "permute"):
            self._strided.add(step.result.name)
            return view(step, str(self._dense(x)))
        if step.op == "reshape":
            return f"{x}.reshape({step.result.shape})"
        permuted, axes = x.name, list(range(x.rank))
        for axis, source in enumerate(step["order"]):
            if (place := axes.index(source)) != axis:
                permuted += f".transpose({axis}, {place})"
                axes[axis], axes[place] = axes[place], axes[axis]
        return permuted

    def _compute(self, step: Step) -> tuple[Form, bool]:
        """Also says whether the result is strided."""
        if step.op in ("copy", "flatten"):
            return self._copy(step)
        if step.op.startswith("batch_norm"):
            return self._batch_norm(step)
        require_floats(step)
        if step.op.startswith(("conv", "deconv")):
            return self._conv(step), step.op == "conv_grad_weights"
        if step.op.startswith("dense"):
            return self._linear(step), step.op == "dense_grad_weights"
        return (self._pool if step.op.startswith("pool") else self._elementwise)(step), False

    def _copy(self, step: Step) -> tuple[Form, bool]:
        x, out = step.inputs[0], step.result
        require(step.keys.get("scale", 1) == 1 and not step.keys.get("zero_point"), "a copy with a scale")
        shaped = "" if x.shape == out.shape else f".reshape({out.shape})"
        if x.dtype == out.dtype:
            return function("torch.clone", f"{self._opaque(x)}{shaped}"), False
        require(x.is_float and out.is_float, "a conversion of integers")
        is_strided = x.name in self._strided
        return Form(
            f"{x}{shaped}.to_{'mkldnn' if is_strided else 'dense'}({torch_type(out.dtype)})"
        ), not is_strided

    def _elementwise(self, step: Step) -> Form:
        op, (x, *others) = step.op, map(self._opaque, step.inputs)
        if op == "softmax":
            return function("torch.softmax", x, step.axis)
        if op == "prelu":
            slope = slope_vector(step, str(self._dense(step.inputs[1])))
            require(slope, "a slope along another axis than the channels")
            return function("F.prelu", x, slope)
        if op in ("add", "mul", "sum"):
            require(step.inputs[0].shape == step.inputs[-1].shape, "broadcasting")
            first, *rest = step.keys.get("scales", [1] * len(step.inputs))
            require(first == 1 and len(rest) == 1, "a sum that is not a + alpha * b")
            alpha = rest[0] if op == "sum" else None
            return method("mul" if op == "mul" else "add", x, *others, in_place=True, alpha=alpha)
        require(not step.keys.get("alpha"), "relu with alpha")
        if op == "relu_grad":
            return function(f"{_ATEN}threshold_backward", *others, x, 0)
        if op == "gelu_grad":
            return function(f"{_ATEN}gelu_backward", *others, x)
        return function("F.gelu", x) if op == "gelu" else method(op, x, out="", in_place=True)

    def _linear(self, step: Step) -> Form:
        first, second = step.inputs[:2]
        if step.op == "dense":
            factors = matrix(first, self._opaque(first)), matrix(second, self._either(second))
            return function("F.linear", *factors, self._either(step.input_at(2)))
        shape = step.result.shape
        require(len(shape) == 2, "the gradient of a dense layer over an image")
        require(step.result.dtype == "f32", "training with weights that are not f32")
        if step.op == "dense_grad_data":
            return function(
                f"{_ATEN}mkldnn_linear_backward_input", shape, self._opaque(first), self._dense(second)
            )
        given = self._opaque(second), self._opaque(first), f"torch.zeros({shape})", False
        return Form(call(f"{_ATEN}mkldnn_linear_backward_weights", *given) + "[0]")

    def _conv(self, step: Step) -> Form:
        first, second, bias = str(self._opaque(step.inputs[0])), step.inputs[1], step.input_at(2)
        if step.op == "conv":
            weights = str(self._either(second))
            if second.name in self._blocked and second.rank > 3:
                # Blocked weights are packed in advance, as `torch.utils.mkldnn` does it.
                window = windows.even_window(step, step.inputs[0], second, step.result)
                geometry = window.pad, window.stride, window.dilation, step["groups"]
                weights = call(f"{_ATEN}mkldnn_reorder_conv{second.rank - 2}d_weight", second, *geometry)
            return windows.convolution(step, first, weights, self._either(bias))
        require(step.result.dtype == "f32", "strided weights that are not f32")
        if step.op == "deconv":
            return windows.deconvolution(step, first, str(self._dense(second)), self._dense(bias))
        unread = f"torch.zeros({step.result.shape})"
        if step.op == "conv_grad_data":
            return windows.convolution_backward(
                step, first, f"{unread}.to_mkldnn()", str(self._dense(second))
            )
        return windows.convolution_backward(step, str(self._opaque(second)), first, unread)

    def _pool(self, step: Step) -> Form:
        name, geometry = windows.pooling(step)
        require(step.inputs[0].rank > 3, "pooling in one dim")
        require(set(step["dilation"]) == {1}, "dilated pooling")
        x, *dy = map(self._opaque, step.inputs)
        if not dy:
            return function(f"F.{name}", x, *geometry)
        if step["mode"] != "max":
            return function(f"{_ATEN}{name}_backward", *dy, x, *geometry)
        # The forward pass keeps the places of the maxima only for an input that requires a gradient.
        y = call(f"F.{name}", f"{x}.clone().requires_grad_()", *geometry)
        return function(f"{_ATEN}mkldnn_{name}_backward", *dy, f"{y}.detach()", x, *geometry)

    def _batch_norm(self, step: Step) -> tuple[Form, bool]:
        x, *others = step.inputs
        is_forward, place, epsilon = step.op == "batch_norm", step.result.place, step["epsilon"]
        require(others, "batch_norm without a scale and a shift")
        require(x.rank > 3, "batch_norm of fewer than 4 dims")
        types = [x.dtype if one.place == 1 and not is_forward else "f32" for one in others]
        require(x.is_float and [one.dtype for one in others] == types, "these types together")
        require(step.result.dtype == ("f32" if place else x.dtype), "these types together")
        if is_forward:
            # Training takes strided parameters, and inference opaque ones.
            is_training = len(others) < 4
            require(not is_training or x.rank == 4, "training batch_norm of 5 dims")
            parameters = map(self._dense if is_training else self._opaque, map(step.input_at, range(1, 5)))
            return function(
                "torch.batch_norm", self._opaque(x), *parameters, is_training, 0.1, epsilon, False
            ), False
        # For opaque tensors, the forward pass saves the variance itself.
        dy, scale, mean, variance = others
        given = (
            self._opaque(dy),
            self._opaque(x),
            self._dense(scale),
            None,
            None,
            *map(self._opaque, (mean, variance)),
        )
        wanted = [one == place for one in range(3)]
        return Form(
            f"{call(f'{_ATEN}native_batch_norm_backward', *given, True, epsilon, wanted)}[{place}]"
        ), place > 0
