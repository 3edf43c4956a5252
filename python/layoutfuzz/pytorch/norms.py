"""Softmax and the norms, on strided tensors."""

from __future__ import annotations

from layoutfuzz.adapter import require
from layoutfuzz.printing import call, require_floats, require_full_precision, require_types
from layoutfuzz.pytorch.base import torch_type
from layoutfuzz.pytorch.forms import Form, backward, function, method
from layoutfuzz.steps import Step


def softmax(step: Step) -> Form:
    x = step.inputs[0]
    (require_floats if step.op == "softmax" and step.axis == x.rank - 1 else require_full_precision)(step)
    return method(step.op, x, step.axis)


def softmax_grad(step: Step) -> Form:
    require_floats(step)
    y, dy = step.inputs
    form = backward(f"_{step.op.removesuffix('_grad')}_backward_data", dy, y, step.axis, torch_type(y.dtype))
    form.out = "out" if step.op == "log_softmax_grad" else form.out
    return form


def _parameter_type(step: Step) -> str:
    """It is that of the data, or f32 beside data of 16 bits."""
    x, *parameters = step.inputs
    types = {one.dtype for one in parameters} or {x.dtype}
    is_mixed = types == {"f32"} and x.dtype in ("bf16", "f16")
    require_types(x.is_float and x.dtype == step.result.dtype, "these types together")
    require_types(types == {x.dtype} or is_mixed, "these types together")
    return types.pop()


def batch_norm(step: Step) -> Form:
    require_types(_parameter_type(step) in ("f32", "f64"), "statistics of 16 bits")
    x, scale, shift, mean, variance = map(step.input_at, range(5))
    given = (x, scale, shift, mean, variance, mean is None, 0.1, step["epsilon"], False)
    return function("torch.batch_norm", *given)


def layer_norm(step: Step) -> Form:
    dtype = _parameter_type(step)
    x, scale, shift = step.inputs[0], step.input_at(1), step.input_at(2)
    if step.op == "layer_norm":
        return function("F.layer_norm", x, x.shape[-1:], scale, shift, step["epsilon"])
    require_types(dtype == x.dtype, "these types together")
    form = function("F.rms_norm", x, x.shape[-1:], scale, step["epsilon"])
    if shift is None:
        return form
    require_full_precision(step)
    return Form(f"({form.value()} + {shift})")


def group_norm(step: Step) -> Form:
    _parameter_type(step)
    x = step.inputs[0]
    return function(
        "torch.group_norm", x, step["groups"], step.input_at(1), step.input_at(2), step["epsilon"]
    )


def lrn(step: Step) -> Form:
    require_full_precision(step)
    x = step.inputs[0]
    require(step["mode"] == "across" and step["size"] % 2 == 1 and x.rank > 2, "this window of lrn")
    require(x.size > 0, "lrn of an empty array")
    return function("F.local_response_norm", x, step["size"], step["alpha"], step["beta"], step["k"])


def norm_gradients(step: Step) -> str:
    """A tuple of the three results of `batch_norm_grad` or `layer_norm_grad`."""
    x = step.inputs[0]
    types = {one.dtype for one in [*step.inputs, *step.results]}
    require_types(types in ({"f32"}, {"f64"}), "the gradient of a norm in these types")
    dy, scale, mean, variance = map(step.input_at, range(1, 5))
    wanted = [any(result.place == place for result in step.results) for place in range(3)]
    # The forward pass would have saved these two as new tensors.
    saved = (f"{mean}.contiguous()", f"({variance} + {step['epsilon']}).rsqrt().contiguous()")
    is_of_layers = step.op == "layer_norm_grad"
    ones = call("torch.ones", x.shape[-1 if is_of_layers else 1], dtype=torch_type(x.dtype))
    weight = scale or (ones if wanted[1] or wanted[2] else None)
    if is_of_layers:
        given = (x.shape[-1:], *saved, weight, ones if wanted[2] else None, wanted)
        return call("torch.ops.aten.native_layer_norm_backward", dy, x, *given)
    more = (None, None, *saved, True, step["epsilon"], wanted)
    return call("torch.ops.aten.native_batch_norm_backward", dy, x, weight, *more)
