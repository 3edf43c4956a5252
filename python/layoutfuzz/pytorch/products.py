"""Matrix products, and the parts of transformers, on strided tensors."""

from __future__ import annotations

from layoutfuzz.adapter import require
from layoutfuzz.printing import require_floats, require_full_precision, require_types
from layoutfuzz.pytorch.forms import Form, function, method
from layoutfuzz.steps import Array, Step


def adding_product(step: Step) -> str | None:
    """The function that adds to the product, if that is of two matrices or of two batches of them."""
    a, b = step.inputs[:2]
    if a.rank == b.rank == 2:
        return "addmm"
    return "baddbmm" if a.rank == b.rank == 3 and a.shape[0] == b.shape[0] else None


def matmul(step: Step) -> Form:
    require_floats(step)
    a, b, *bias = step.inputs
    if not bias:
        summed = f'torch.einsum("...ij,...jk->...ik", {a}, {b})'
        return method("matmul", a, b).also(operator=f"({a} @ {b})", composed=summed)
    name, separate = adding_product(step), f"({a} @ {b} + {bias[0]})"
    if name is None:
        require_full_precision(step)
        return Form(separate)
    form = method(name, bias[0], a, b)
    return form.also(operator=separate) if step.result.dtype in ("f32", "f64") else form


def matrix(x: Array, expression: str | None = None) -> str:
    """An input of rank 2 or more as a matrix that keeps the first dim."""
    return (expression or x.name) + (".flatten(1)" if x.rank > 2 else "")


def dense(step: Step) -> Form:
    require_floats(step)
    x, w, *bias = step.inputs
    form = function("F.linear", matrix(x), matrix(w), *bias, out="out")
    return form if bias else form.also(operator=f"({matrix(x)} @ {matrix(w)}.T)")


def dense_grad(step: Step) -> Form:
    require_floats(step)
    first, second = step.inputs
    factors = (first, matrix(second)) if step.op == "dense_grad_data" else (f"{second}.T", matrix(first))
    form = method("mm", *factors)
    return form if step.result.rank == 2 else Form(f"{form.value()}.reshape({step.result.shape}).clone()")


def attention(step: Step) -> Form:
    q, k, v, *given = step.inputs
    dtype, queries, keys = step.result.dtype, q.shape[2], k.shape[2]
    require_types(step.result.is_float and q.dtype == k.dtype == v.dtype == dtype, "these types together")
    mask, is_added = None, bool(given) and step["mask"] == "add"
    if given:
        require_types(not is_added or given[0].dtype == dtype, "these types together")
        mask = given[0].name if given[0].rank > 1 else f"{given[0]}.expand({queries}, {keys})"
        mask = mask if is_added else f"({mask} != 0)"
    is_causal = step["causal"] == "top_left" and mask is None
    if step["causal"] != "none" and not is_causal:
        diagonal = 0 if step["causal"] == "top_left" else keys - queries
        seen = f"torch.ones({queries}, {keys}, dtype=torch.bool).tril({diagonal})"
        hidden = f'torch.where({seen}, {mask}, float("-inf"))' if is_added else f"({mask} & {seen})"
        mask = hidden if mask else seen
    is_grouped = q.shape[1] != k.shape[1]
    require(q.shape[1] > 0, "attention without heads")
    form = function(
        "F.scaled_dot_product_attention",
        *(q, k, v),
        attn_mask=mask,
        is_causal=is_causal or None,
        scale=step["scale"],
        enable_gqa=is_grouped or None,
    )
    if dtype in ("f32", "f64") and not is_causal and not is_grouped:
        scores = f"{q} @ {k}.transpose(-2, -1) * {step['scale']}"
        if mask:
            scores = f"{scores} + {mask}" if is_added else f'torch.where({mask}, {scores}, float("-inf"))'
        form.also(composed=f"(({scores}).softmax(-1) @ {v})")
    return form


def gated_mlp(step: Step) -> Form:
    require_full_precision(step)
    x, gate, up, down = step.inputs
    activation = "silu" if step["activation"] == "swish" else step["activation"]
    return Form(f"((F.{activation}({x} @ {gate}) * ({x} @ {up})) @ {down})")
