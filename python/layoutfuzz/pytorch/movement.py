"""The operators that move elements or add them up, on strided tensors."""

from __future__ import annotations

import itertools
import math

from layoutfuzz.adapter import require
from layoutfuzz.printing import (
    call,
    require_floats,
    require_full_precision,
    require_held,
    require_one_type,
    require_types,
)
from layoutfuzz.pytorch.base import cast, torch_type
from layoutfuzz.pytorch.elementwise import require_promotion
from layoutfuzz.pytorch.forms import Form, function, method
from layoutfuzz.steps import Step


def is_plain_copy(step: Step) -> bool:
    """Whether `copy_` does all that the step asks for."""
    x, out = step.inputs[0], step.result
    fits = x.dtype == out.dtype or out.is_float or (out.dtype == "s32" and not x.is_float)
    return step.op == "copy" and step["scale"] == 1 and step["zero_point"] == 0 and fits


def reshaped(step: Step) -> str:
    """The input in the shape of the result, which may be a view of it."""
    x, shape = step.inputs[0], step.result.shape
    return x.name if x.shape == shape else f"{x}.reshape({shape})"


def copy(step: Step) -> Form:
    x, dtype = reshaped(step), step.result.dtype
    if not is_plain_copy(step):
        require_full_precision(step)
        shifted = f"({x} - {step['zero_point']})" if step["zero_point"] else x
        return Form(f"({shifted} * {step['scale']})")
    if step.inputs[0].dtype != dtype:
        return Form(cast(x, dtype))
    return method("clone", x, out="").also(
        operator=f"({x} * 1)", composed=f"{x}.to({torch_type(dtype)}, copy=True)"
    )


def flatten(step: Step) -> Form:
    require_one_type(step)
    x = step.inputs[0]
    return function("torch.clone", f"{x}.flatten(1)" if x.rank > 1 else f"{x}.unsqueeze(1)")


def flip(step: Step) -> Form:
    require_one_type(step)
    x, axis = step.inputs[0], step.axis
    backwards = f"torch.arange({x}.shape[{axis}] - 1, -1, -1)"
    return method("flip", x, [axis], out="").also(
        composed=f"{x}.index_select({axis}, {backwards})", operator=f"{x}[{':, ' * axis}{backwards}]"
    )


def concat(step: Step) -> Form:
    require_promotion(step)
    form = function("torch.cat", [x.name for x in step.inputs], step.axis, out="out")
    if all(x.shape[step.axis] == 1 for x in step.inputs):
        form.also(composed=call("torch.stack", [f"{x}.squeeze({step.axis})" for x in step.inputs], step.axis))
    return form.also(operator=call("torch.cat", form.arguments[0], step.axis - step.result.rank))


def shuffle(step: Step) -> Form:
    require_one_type(step)
    x, axis, groups = step.inputs[0], step.axis, step["groups"]
    require(x.size > 0, "a shuffle of an empty array")
    composed = (
        f"{x}.unflatten({axis}, [{groups}, -1]).transpose({axis}, {axis + 1}).flatten({axis}, {axis + 1})"
    )
    if axis != 1 or x.rank < 3:
        return function("torch.clone", composed)
    return function("F.channel_shuffle", x, groups).also(composed=f"{composed}.clone()")


def resample(step: Step) -> Form:
    require_floats(step)
    x, size = step.inputs[0], step.result.shape[2:]
    if step["mode"] == "linear":
        require_full_precision(step)
        return function("F.interpolate", x, size, mode=f'"{("", "bi", "tri")[len(size) - 1]}linear"')
    # PyTorch multiplies by the rounded ratio, so that a centre on a border may fall on either side.
    for old, new in zip(x.shape[2:], size, strict=True):
        common = math.gcd(old, new)
        require(
            old // common % 2 == 1 or (new // common).bit_count() == 1,
            "a nearest neighbour that rounding decides",
        )
    return function("F.interpolate", x, size, mode='"nearest-exact"')


def pad(step: Step) -> Form:
    require_one_type(step)
    x, mode = step.inputs[0], step["mode"]
    ends = list(zip(step["before"], step["after"], strict=True))
    if mode == "constant":
        require_held(step, step["value"])
        padded = len(list(itertools.dropwhile(lambda pair: pair == (0, 0), ends)))
        how: dict[str, object] = {"value": step["value"] or None}
    else:
        padded = x.rank - (2 if x.rank > 2 and ends[1] == (0, 0) else 1)
        is_usual = 1 <= padded <= 3 and ends[0] == (0, 0) and x.size > 0
        require(is_usual, "this padding of a batch or of an empty array")
        require_floats(step)
        how = {"mode": {"reflect": '"reflect"', "edge": '"replicate"', "wrap": '"circular"'}[mode]}
    return function("F.pad", x, [end for pair in ends[::-1][:padded] for end in pair], out="", **how)


def fill(step: Step) -> Form:
    x, out, value = step.inputs[0], step.result, step["value"]
    require_held(step, value)
    form = function(
        "torch.full_like", x, value, dtype=None if x.dtype == out.dtype else torch_type(out.dtype)
    )
    form.in_place = "{}.zero_()" if value == 0 and step.spelling == "method" else f"{{}}.fill_({value})"
    return form.also(composed=call("torch.full", f"{x}.shape", value, dtype=torch_type(out.dtype)))


def _require_room(step: Step) -> None:
    require_one_type(step)
    require_types(step.result.is_float or step.result.dtype == "s64", "this operator on integers")


def cumsum(step: Step) -> Form:
    _require_room(step)
    return method("cumsum", step.inputs[0], step.axis, in_place=True)


def reduce(step: Step) -> Form:
    x, mode, axes = step.inputs[0], step["mode"], sorted(set(step["axes"]))
    is_extreme = mode in ("min", "max")
    (require_one_type if is_extreme else _require_room)(step)
    name = f"a{mode}" if is_extreme else mode
    fewer = f"{x}.{mode}()" if len(axes) == x.rank else f"{x}.{name}({[axis - x.rank for axis in axes]})"
    restored = ", ".join("None" if axis in axes else ":" for axis in range(x.rank))
    form = method(name, x, axes, keepdim=True).also(operator=f"{fewer}[{restored}]")
    if is_extreme and len(axes) == 1:
        form.also(composed=f"{x}.{mode}({axes[0]}, keepdim=True).values")
    return form
