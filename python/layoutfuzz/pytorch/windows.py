"""Convolution and pooling. PyTorch takes one padding for both ends."""

from __future__ import annotations

from layoutfuzz.adapter import require
from layoutfuzz.printing import Window, call, require_floats, require_full_precision, require_one_type
from layoutfuzz.pytorch.base import torch_type
from layoutfuzz.pytorch.forms import Form, backward, function
from layoutfuzz.steps import Array, Step


def _gives(window: Window, x: Array, y: Array, ceil_mode: bool = False) -> bool:
    """Where the window starts decides the values. The padding at the end only decides how many there are."""
    for length, wanted, span, stride, pad in zip(
        x.shape[2:], y.shape[2:], window.spans, window.stride, window.pad, strict=True
    ):
        room = length + 2 * pad - span + (stride - 1 if ceil_mode else 0)
        results = room // stride + 1
        if ceil_mode and (results - 1) * stride >= length + pad:
            results -= 1
        if room < 0 or results != wanted:
            return False
    return True


def _unless_all(dims: list[int], default: int) -> list[int] | None:
    return None if set(dims) == {default} else dims


def _keywords(step: Step, window: Window) -> dict[str, object]:
    return {
        "stride": _unless_all(window.stride, 1),
        "padding": _unless_all(window.pad, 0),
        "dilation": _unless_all(window.dilation, 1),
        "groups": step["groups"] if step["groups"] > 1 else None,
    }


def even_window(step: Step, x: Array, weights: Array, y: Array) -> Window:
    window = Window.of_weights(step, weights)
    require(_gives(window, x, y), "uneven padding")
    return window


def convolution(step: Step, x: str, weights: str, bias: str | None) -> Form:
    window = even_window(step, step.inputs[0], step.inputs[1], step.result)
    return Form(f"F.conv{len(window.kernel)}d", _with_keywords(step, window, x, weights, bias))


def _with_keywords(step: Step, window: Window, *operands: object, **more: object) -> list[str]:
    return function("", *filter(None, operands), out="", **_keywords(step, window), **more).arguments


def deconvolution(step: Step, x: str, weights: str, bias: str | None) -> Form:
    image, w, groups = step.inputs[0], step.inputs[1], step["groups"]
    window = Window.of_weights(step, w)
    extra = []
    for length, wanted, span, stride, gap, pad in zip(
        image.shape[2:],
        step.result.shape[2:],
        window.spans,
        window.stride,
        window.dilation,
        window.pad,
        strict=True,
    ):
        extra.append(wanted - ((length - 1) * stride + span - 2 * pad))
        require(0 <= extra[-1] < max(stride, gap), "uneven padding")
    # PyTorch has the input channels first.
    swapped = f"{weights}.unflatten(0, [{groups}, -1]).transpose(1, 2).flatten(0, 1)"
    weights = f"{weights}.transpose(0, 1)" if groups == 1 else swapped
    given = _with_keywords(step, window, x, weights, bias, output_padding=_unless_all(extra, 0))
    return Form(f"F.conv_transpose{w.rank - 2}d", given)


def convolution_backward(step: Step, dy: str, x: str, weights: str) -> Form:
    first, second = step.inputs
    of_data = step.op == "conv_grad_data"
    window = even_window(step, *((step.result, second, first) if of_data else (first, step.result, second)))
    geometry = (window.stride, window.pad, window.dilation, False, [0] * len(window.pad), step["groups"])
    both = call(
        "torch.ops.aten.convolution_backward", dy, x, weights, None, *geometry, [of_data, not of_data, False]
    )
    return Form(f"{both}[{0 if of_data else 1}]")


def conv(step: Step) -> Form:
    require_floats(step)
    x, w, *bias = step.inputs
    shift = bias[0].name if bias else None
    if step.op == "deconv":
        require_full_precision(step)
        return deconvolution(step, x.name, w.name, shift)
    window = Window.of_weights(step, w)
    ends = [amount for pair in zip(window.pad[::-1], window.pad_end[::-1], strict=True) for amount in pair]
    is_even = _gives(window, x, step.result)
    window.pad = [0] * len(window.pad)
    padded = Form(f"F.conv{w.rank - 2}d", _with_keywords(step, window, f"F.pad({x}, {ends})", w.name, shift))
    return convolution(step, x.name, w.name, shift).also(composed=padded.value()) if is_even else padded


def conv_grad(step: Step) -> Form:
    require_full_precision(step)
    first, second = (x.name for x in step.inputs)
    unread = call("torch.zeros", step.result.shape, dtype=torch_type(step.result.dtype))
    if step.op == "conv_grad_data":
        return convolution_backward(step, first, unread, second)
    return convolution_backward(step, second, first, unread)


def pooling(step: Step) -> tuple[str, list[object]]:
    """The name of the function for a `pool` or a `pool_grad`, and its arguments after the tensors."""
    window, x, mode = Window.of_pooling(step), step.inputs[0], step["mode"]
    y = step.result if step.op == "pool" else step.inputs[1]
    is_within = all(pad <= size // 2 for pad, size in zip(window.pad, window.kernel, strict=True))
    require(is_within, "padding of more than half the kernel")
    require(mode == "max" or set(window.dilation) == {1}, "a dilated average")
    # In that mode, the divisor leaves out what lies past the padding.
    ceil_mode = not _gives(window, x, y) and mode != "avg_padded"
    require(_gives(window, x, y, ceil_mode), "uneven padding")
    geometry: list[object] = [window.kernel, window.stride, window.pad]
    if mode == "max":
        return f"max_pool{x.rank - 2}d", [*geometry, window.dilation, ceil_mode]
    divisor = [None] if step.op == "pool_grad" else []
    # Where there is none, counting the padding changes nothing, and is PyTorch's default.
    counts_padding = mode == "avg_padded" or (not any(window.pad) and step.spelling != "method")
    return f"avg_pool{x.rank - 2}d", [*geometry, ceil_mode, counts_padding, *divisor]


def pool(step: Step) -> Form:
    name, geometry = pooling(step)
    x, is_max = step.inputs[0], step["mode"] == "max"
    (require_one_type if is_max and x.rank > 3 else require_floats)(step)
    form = function(f"F.{name}", x, *geometry, out="" if is_max or x.rank == 3 else "out")
    return form.also(composed=form.value("usual", "return_indices=True") + "[0]") if is_max else form


def adaptive_pool(step: Step) -> Form:
    x, mode = step.inputs[0], step["mode"]
    (require_floats if mode == "max" else require_full_precision)(step)
    return function(f"F.adaptive_{mode}_pool{x.rank - 2}d", x, step.result.shape[2:])


def pool_grad(step: Step) -> Form:
    require_full_precision(step)
    x, dy = step.inputs
    require(x.rank > 3, "the gradient of pooling in one dim")
    name, geometry = pooling(step)
    if step["mode"] != "max":
        return backward(f"{name}_backward", dy, x, *geometry)
    places = call(f"F.{name}", x, *geometry, return_indices=True) + "[1]"
    return backward(f"{name}_with_indices_backward", dy, x, *geometry, places)
