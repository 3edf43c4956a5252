"""The operators that take or give indices, on strided tensors."""

from __future__ import annotations

from layoutfuzz.adapter import require
from layoutfuzz.printing import call, require_full_precision, require_one_type
from layoutfuzz.pytorch.base import cast
from layoutfuzz.pytorch.forms import Form, function, method
from layoutfuzz.steps import Step


def _indices(step: Step) -> str:
    x, index = step.inputs[:2]
    require(x.size > 0, "indices into an empty array")
    return f"({index}.long() % {x.shape[step.axis]})"


def _vector(step: Step) -> str | None:
    """The indices, if they are the same all along the other axes."""
    index = step.inputs[1]
    is_vector = all(dim == 1 for axis, dim in enumerate(index.shape) if axis != step.axis)
    return f"{_indices(step)}.flatten()" if is_vector else None


def gather(step: Step) -> Form:
    require_one_type(step)
    x, axis, indices, vector = step.inputs[0], step.axis, _indices(step), _vector(step)
    form = method("gather", x, axis, f"{indices}.expand({step.result.shape})")
    form.also(composed=call("torch.take_along_dim", x, indices, axis))
    if vector is None:
        return form
    return form.also(method=call(f"{x}.index_select", axis, vector), operator=f"{x}[{':, ' * axis}{vector}]")


def scatter(step: Step) -> Form:
    adds, (x, _, updates), axis = step["mode"] == "add", step.inputs, step.axis
    (require_full_precision if adds else require_one_type)(step)
    indices, vector = f"{_indices(step)}.expand({updates.shape})", _vector(step)
    if vector and step.spelling in ("method", "foreach"):
        return method("index_add" if adds else "index_copy", x, axis, vector, updates, in_place=True)
    if vector and axis == 0 and step.spelling == "operator":
        return method("index_put", x, [vector], updates, out="", in_place=True, accumulate=adds or None)
    if adds and step.spelling == "composed":
        return method("scatter_reduce", x, axis, indices, updates, '"sum"', in_place=True)
    return method("scatter_add" if adds else "scatter", x, axis, indices, updates, in_place=True)


def argmax(step: Step) -> Form:
    x, dtype = step.inputs[0], step.result.dtype
    require(dtype not in ("s8", "u8") or x.shape[step.axis] < 128, "an index that its type cannot hold")
    with_values = f"{x}.max({step.axis}, keepdim=True).indices"
    usual = function("torch.argmax", x, step.axis, keepdim=True).value()
    fewer = f"{x}.argmax({'' if x.rank == 1 else step.axis - x.rank}).unsqueeze({step.axis})"
    return Form(cast(usual, dtype)).also(composed=cast(with_values, dtype), operator=cast(fewer, dtype))
