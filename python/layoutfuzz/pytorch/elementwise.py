"""The operators that work element by element, on strided tensors."""

from __future__ import annotations

from layoutfuzz.adapter import require
from layoutfuzz.printing import (
    ARITHMETIC,
    COMPARISONS,
    affine,
    data_of,
    require_floats,
    require_full_precision,
    require_one_type,
    require_types,
    weighted_sum,
)
from layoutfuzz.pytorch.base import cast
from layoutfuzz.pytorch.forms import Form, activation, backward, function, method
from layoutfuzz.steps import Array, Step

# Above this, softplus is x even in f64. PyTorch's default is too low for that.
_SOFTPLUS_THRESHOLD = 40


def require_promotion(step: Step) -> None:
    """That PyTorch's type promotion leads to the type of the result, and that no input loses by it."""
    dtype, data = step.result.dtype, data_of(step)
    decides = any(x.dtype == dtype and x.rank > 0 for x in data)
    fits = all(
        x.dtype == dtype or dtype == "f64" or (dtype == "f32" and x.dtype[1:] not in ("64", "32"))
        for x in data
    )
    if not (decides and fits):
        require_one_type(step)


def _with_foreach(form: Form, name: str, *operands: Array) -> Form:
    if all(x.shape == operands[0].shape for x in operands):
        form.also(foreach=f"torch._foreach_{name}({', '.join(f'[{x}]' for x in operands)})[0]")
    return form


def binary(step: Step) -> Form:
    a, b = step.inputs
    require_promotion(step)
    if step.op in ("min", "max"):
        other = f"{a}.clamp({'max' if step.op == 'min' else 'min'}={b})"
        return _with_foreach(method(f"{step.op}imum", a, b).also(composed=other), f"{step.op}imum", a, b)
    if step.op in COMPARISONS:
        form = method(step.op, a, b, in_place=True)
        truths = {"usual": form.value(), "operator": f"({a} {COMPARISONS[step.op]} {b})", **form.spellings}
        return form.also(**{spelling: cast(truth, step.result.dtype) for spelling, truth in truths.items()})
    require_types(step.result.is_float or step.result.dtype == "s64", "this operator on integers")
    form = method(step.op, a, b, in_place=True).also(operator=f"({a} {ARITHMETIC[step.op]} {b})")
    if step.op == "sub" and a.dtype == b.dtype:
        form.also(composed=f"torch.rsub({b}, {a})")
    return _with_foreach(form, step.op, a, b)


def select(step: Step) -> Form:
    a, b, condition = step.inputs
    require_one_type(step)
    form = function("torch.where", f"{condition} != 0", a, b, out="out")
    return form.also(method=f"{a}.where({condition}.bool(), {b})")


def slope_vector(step: Step, slope: str) -> str | None:
    """The slope of `prelu` as the vector that PyTorch takes, if it varies only along the channels."""
    x, given = step.inputs
    channels = [x.shape[1], *[1] * (x.rank - 2)] if x.rank > 1 else None
    if given.size != 1 and (given.shape[-(x.rank - 1) :] != channels or given.size != x.shape[1]):
        return None
    return slope if given.rank == 1 else f"{slope}.reshape({given.size})"


def prelu(step: Step) -> Form:
    require_floats(step)
    x, slope = step.inputs
    composed = f"torch.where({x} > 0, {x}, {x} * {slope})"
    vector = slope_vector(step, slope.name)
    return function("F.prelu", x, vector).also(composed=composed) if vector else Form(composed)


def total(step: Step) -> Form:
    """`sum`"""
    require_floats(step)
    scales = step.keys.get("scales", [1.0] * len(step.inputs))
    if len(scales) > 2 or any(scale != 1 for scale in scales):
        require_full_precision(step)
    if len(scales) != 2 or scales[0] != 1:
        stacked = f"torch.stack([{', '.join(map(str, step.inputs))}]).sum(0)"
        return Form(weighted_sum(step), spellings={"composed": stacked} if set(scales) == {1} else {})
    alpha = None if scales[1] == 1 else scales[1]
    return method("add", *step.inputs, in_place=True, alpha=alpha).also(operator=weighted_sum(step))


def eltwise(step: Step) -> Form:
    op, x, alpha = step.op, step.inputs[0], step.keys.get("alpha")
    require_one_type(step)
    if op == "relu" and alpha == 0:
        return method("relu", x, out="", in_place=True).also(composed=f"F.threshold({x}, 0, 0)")
    require_floats(step)
    if op == "relu":
        return activation("leaky_relu", x, alpha)
    if op == "elu":
        return activation("elu", x, alpha)
    if op == "clip":
        form = method("clamp", x, alpha, step["beta"], in_place=True)
        return form.also(composed=f"F.hardtanh({x}, {alpha}, {step['beta']})")
    if op == "linear" and step["beta"] == 0:
        return method("mul", x, alpha, in_place=True).also(operator=affine(x, step["alpha"], 0))
    if op == "linear":
        require_full_precision(step)
        shift = method("add", x, step["beta"], in_place=True)
        return shift if alpha == 1 else Form(affine(x, step["alpha"], step["beta"]))
    if op == "swish" and alpha != 1:
        require_full_precision(step)
        return Form(f"({x} * torch.sigmoid({x} * {alpha}))")
    if op in ("swish", "hardswish", "mish"):
        return activation("silu" if op == "swish" else op, x)
    if op in ("gelu", "gelu_tanh"):
        return function("F.gelu", x, out="out", approximate='"tanh"' if op == "gelu_tanh" else None)
    if op == "soft_relu":
        return function("F.softplus", x, 1, _SOFTPLUS_THRESHOLD, out="out")
    form = method(op, x, in_place=True)
    if op == "square":
        return form.also(operator=f"({x} ** 2)", composed=f"({x} * {x})")
    return _with_foreach(form, op, x)


UNARY_GRADIENTS = (
    "relu",
    "elu",
    "gelu",
    "gelu_tanh",
    "soft_relu",
    "hardswish",
    "mish",
    "swish",
    "tanh",
    "sigmoid",
)


def eltwise_grad(step: Step) -> Form:
    op, alpha = step.op.removesuffix("_grad"), step.keys.get("alpha")
    x, dy = step.inputs
    require_floats(step)
    if op == "relu":
        return (
            backward("leaky_relu_backward", dy, x, alpha, False)
            if alpha
            else backward("threshold_backward", dy, x, 0)
        )
    if op == "elu":
        return backward("elu_backward", dy, alpha, 1, 1, False, x)
    if op in ("gelu", "gelu_tanh"):
        return backward("gelu_backward", dy, x, approximate='"tanh"' if op == "gelu_tanh" else None)
    if op == "soft_relu":
        return backward("softplus_backward", dy, x, 1, _SOFTPLUS_THRESHOLD)
    if op in ("hardswish", "mish"):
        return function(f"torch.ops.aten.{op}_backward", dy, x)
    if op == "swish":
        require(alpha == 1, "the gradient of swish with alpha")
        return backward("silu_backward", dy, x)
    require_full_precision(step)
    return backward(f"{op}_backward", dy, f"{x}.{op}()")
