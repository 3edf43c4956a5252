"""Ordinary tensors: where each step's result goes, in each of its spellings."""

from __future__ import annotations

from collections.abc import Callable

from layoutfuzz.adapter import Offer, require
from layoutfuzz.printing import (
    ARITHMETIC,
    CONVERTED_FAMILIES,
    UnsuitedTypes,
    call,
    data_of,
    numbers,
    require_one_type,
    require_types,
    widened,
)
from layoutfuzz.pytorch import elementwise, indexing, movement, norms, products, windows
from layoutfuzz.pytorch.base import Torch, cast, row_major, torch_type, view
from layoutfuzz.pytorch.forms import Form
from layoutfuzz.steps import FLOATS, INTEGER_LIMITS, Step

# By the name of an operator, or of its family.
_FORMS: dict[str, Callable[[Step], Form]] = {
    "copy": movement.copy,
    "flatten": movement.flatten,
    "flip": movement.flip,
    "concat": movement.concat,
    "shuffle": movement.shuffle,
    "resample": movement.resample,
    "pad": movement.pad,
    "fill": movement.fill,
    "gather": indexing.gather,
    "scatter": indexing.scatter,
    "argmax": indexing.argmax,
    "adaptive_pool": windows.adaptive_pool,
    "cumsum": movement.cumsum,
    "reduce": movement.reduce,
    "binary": elementwise.binary,
    "select": elementwise.select,
    "prelu": elementwise.prelu,
    "sum": elementwise.total,
    "eltwise": elementwise.eltwise,
    **{f"{name}_grad": elementwise.eltwise_grad for name in elementwise.UNARY_GRADIENTS},
    "matmul": products.matmul,
    "dense": products.dense,
    "dense_grad_data": products.dense_grad,
    "dense_grad_weights": products.dense_grad,
    "attention": products.attention,
    "gated_mlp": products.gated_mlp,
    "conv": windows.conv,
    "deconv": windows.conv,
    "conv_grad_data": windows.conv_grad,
    "conv_grad_weights": windows.conv_grad,
    "pool": windows.pool,
    "pool_grad": windows.pool_grad,
    "softmax": norms.softmax,
    "log_softmax": norms.softmax,
    "softmax_grad": norms.softmax_grad,
    "log_softmax_grad": norms.softmax_grad,
    "batch_norm": norms.batch_norm,
    "layer_norm": norms.layer_norm,
    "rms_norm": norms.layer_norm,
    "group_norm": norms.group_norm,
    "lrn": norms.lrn,
}
_NORM_GRADIENTS = ("batch_norm_grad", "batch_norm_grad_scale", "batch_norm_grad_shift", "layer_norm_grad")

OFFER = Offer(
    operators=[*_FORMS, *_NORM_GRADIENTS],
    dtypes=[*FLOATS, *INTEGER_LIMITS],
    mixed_types=True,
    layouts=["permuted"],
    views=["slice", "at", "reshape", "permute", "expand", "unfold", "as_strided", "bitcast"],
    reuse=True,
    requests=["write", "inplace", "add"],
    overlap="any",
    extensions=["infinities", "results", "named_operands", "graphs"],
    graph_percent=10,
    spellings=["method", "operator", "foreach", "composed"],
)


def _form_of(step: Step) -> Form:
    return (_FORMS.get(step.op) or _FORMS[step.family])(step)


def _empty(step: Step) -> str:
    return call("torch.empty_permuted", step.result.shape, step.order, dtype=torch_type(step.result.dtype))


def _converted(step: Step, types: UnsuitedTypes) -> tuple[str, str]:
    """The result by way of a wider type, and that type."""
    if step.family not in CONVERTED_FAMILIES:
        raise types
    is_exact = step.op in ("add", "sub", "mul", "cumsum") or step.keys.get("mode") == "sum"
    is_whole = is_exact and not any(x.is_float for x in [*data_of(step), step.result])
    wide = widened(step, cast, "s64" if is_whole else None)
    return _form_of(wide).value(step.spelling), wide.result.dtype


def _accumulation(step: Step) -> str:
    out, (a, *others) = step.result, step.inputs
    require_types(out.is_float, "req=add on integers")
    is_native = out.dtype in ("f32", "f64") and all(x.dtype == out.dtype for x in step.inputs)
    if is_native and step.spelling == "usual" and not any(x.overlap for x in step.inputs):
        if step.op == "copy" and step["zero_point"] == 0:
            return call(f"{out}.add_", movement.reshaped(step), alpha=step["scale"])
        if step.op in ("mul", "div"):
            return call(f"{out}.addc{step.op}_", a, *others)
        if step.op == "matmul" and len(others) == 1 and (name := products.adding_product(step)):
            return call(f"{out}.{name}_", a, *others)
    try:
        require_types(out.dtype in ("f32", "f64"), "a result that is rounded to 16 bits more than once")
        value = _form_of(step).value(step.spelling)
    except UnsuitedTypes as types:
        value, _ = _converted(step, types)
    if step.spelling == "foreach":
        return f"torch._foreach_add_([{out}], [{value}])"
    return f"{out} += {value}" if step.spelling == "operator" else f"{out}.add_({value})"


def _stored(step: Step, value: str) -> str:
    """Gives a new tensor its name, or copies it to its place."""
    out = step.result
    if out.is_new:
        return f"{out} = {_empty(step)}.copy_({value})" if step.order else f"{out} = {value}"
    if step.spelling == "foreach":
        return f"torch._foreach_copy_([{out}], [{value}])"
    return f"{out}[...] = {value}" if step.spelling == "operator" else f"{out}.copy_({value})"


def _in_place(step: Step, form: Form) -> str:
    out, others = step.result, step.inputs[1:]
    if step.spelling == "operator" and step.op in ARITHMETIC:
        return f"{out} {ARITHMETIC[step.op]}= {others[0]}"
    if step.spelling == "foreach" and "foreach" in form.spellings:
        return call(f"torch._foreach_{form.name}_", *([x.name] for x in [out, *others]))
    return form.in_place.format(out)


class Eager(Torch):
    """Prints all steps but the calls of graphs."""

    offer = OFFER
    tracks_gradients = False
    """Autograd takes no `out=`."""

    def __init__(self) -> None:
        self._row_major: set[int] = set()  # the storages that are known to be

    def array(self, step: Step, values: str) -> str:
        if not step.order:
            self._row_major.add(step.result.storage)
        return _stored(step, row_major(step.result, values))

    def source(self, step: Step) -> str:
        if step.op == "array":
            return self.array(step, numbers(step["values"]))
        if step.op == "as_strided":
            return self._as_strided(step)
        if step.is_view:
            return f"{step.result} = {view(step, step.inputs[0].name)}"
        if step.op == "reuse":
            require_one_type(step)
            return f"{step.result} = {step.inputs[0]}.as_strided([0], [1], 0).resize_({step.result.shape})"
        if step.op in _NORM_GRADIENTS:
            return self._norm_gradients(step)
        if step.request == "add":
            return _accumulation(step)
        try:
            form = _form_of(step)
        except UnsuitedTypes as types:
            value, wide = _converted(step, types)
            dtype = step.result.dtype
            if dtype in INTEGER_LIMITS:
                value = call(f"{value}.clamp", *INTEGER_LIMITS[dtype])
            return _stored(step, value if wide == dtype else cast(value, dtype))
        return self._written(step, form)

    def _as_strided(self, step: Step) -> str:
        x, out, offset = step.inputs[0], step.result, step["offset"]
        require(out.size > 0, "as_strided of nothing")
        if x.storage in self._row_major:
            start = f"{x}.storage_offset() + {offset}" if offset else None
            return f"{out} = {call(f'{x}.as_strided', out.shape, step['strides'], storage_offset=start)}"
        strides = [f"{stride} * flat.stride(0)" for stride in step["strides"]]
        return f"flat = {x}.view(-1)[{offset}:]\n{out} = {call('flat.as_strided', out.shape, strides)}"

    def _written(self, step: Step, form: Form) -> str:
        out, spelling = step.result, step.spelling
        self.kernel = form.name
        # PyTorch leaves it undefined what an operator does to an input that its output overlaps otherwise.
        may_be_same = step.inputs if step.is_elementwise else step.inputs[: step.op in ("scatter", "fill")]
        is_safe = all(not x.overlap or (x.overlap == "same" and x in may_be_same) for x in step.inputs)
        if not is_safe or (out.is_new and not step.order):
            return _stored(step, form.value(spelling))
        if movement.is_plain_copy(step):
            self.kernel = "copy_"
            return _stored(step, movement.reshaped(step))
        is_in_place = (
            step.request == "inplace" or spelling not in ("usual", "composed") or not step.is_elementwise
        )
        if form.in_place and step.inputs[0].overlap == "same" and is_in_place:
            self.kernel += "_"
            return _in_place(step, form)
        if not form.out or spelling != "usual" or self.tracks_gradients:
            return _stored(step, form.value(spelling))
        self.kernel += f".{form.out}"
        if out.is_new:
            return f"{out} = {_empty(step)}\n{form.value('', f'{form.out}={out}')}"
        return form.value("", f"{form.out}={out}")

    def _norm_gradients(self, step: Step) -> str:
        require(not step.order, "a layout for the gradient of a norm")
        self.kernel = f"native_{step.family.removesuffix('_grad')}_backward"
        lines = [f"result = {norms.norm_gradients(step)}"]
        for out in step.results:
            method = "add_" if step.request == "add" else "copy_"
            lines.append(
                f"{out} = result[{out.place}]" if out.is_new else f"{out}.{method}(result[{out.place}])"
            )
        return "\n".join(lines)

    def storage(self, name: str) -> str | None:
        return f"{name}.untyped_storage().data_ptr()"
