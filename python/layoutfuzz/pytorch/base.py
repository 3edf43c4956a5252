"""The part of an adapter that is the same for every kind of tensor."""

from __future__ import annotations

import re
import sys
from typing import Any

from layoutfuzz.adapter import Adapter, Report
from layoutfuzz.printing import call, cap, subscript
from layoutfuzz.steps import TYPE_NAMES, Array, Step

# PyTorch passes oneDNN's errors on. Only these say that it has no kernel for the problem.
_NO_KERNEL = ("could not create a primitive descriptor", "could not create a descriptor")


def torch_type(dtype: str) -> str:
    return f"torch.{TYPE_NAMES[dtype]}"


def cast(x: str, dtype: str) -> str:
    return f"{x}.to({torch_type(dtype)})"


def row_major(array: Array, values: str) -> str:
    tensor = call("torch.tensor", values, dtype=torch_type(array.dtype))
    return tensor if array.rank == 1 else f"{tensor}.reshape({array.shape})"


def _slice(step: Step, x: str) -> dict[str, str]:
    axis, begin, end = step.axis, step["begin"], step["end"]
    rest = step.inputs[0].shape[axis] - end
    if step["step"] > 1 or end <= begin:
        return {}
    sizes = [size for size in (begin, end - begin, rest) if size]
    return {
        "method": call(f"{x}.narrow", axis, begin, end - begin),
        "operator": f"{x}[{':, ' * axis}{begin or ''}:{-rest or ''}]",
        "foreach": f"{x}.split({sizes}, {axis})[{int(begin > 0)}]",
        "composed": f"{x}.tensor_split([{begin}, {end}], {axis})[1]",
    }


def _at(step: Step, x: str) -> dict[str, str]:
    axis, index = step.axis, step["index"]
    return {
        "method": call(f"{x}.select", axis, index),
        "operator": f"{x}[{':, ' * axis}{index - step.inputs[0].shape[axis]}]",
        "foreach": f"{x}.unbind({axis})[{index}]",
    }


def squeezing(step: Step, x: str) -> str | None:
    """A `reshape` that is spelt as adding or dropping a dim of 1, which suits any layout."""
    old, new = step.inputs[0].shape, step.result.shape
    for name, longer, shorter in (("unsqueeze", new, old), ("squeeze", old, new)):
        for axis in range(len(longer) if step.spelling != "usual" else 0):
            if longer == [*shorter[:axis], 1, *shorter[axis:]]:
                return f"{x}.{name}({axis})"
    return None


def view(step: Step, x: str) -> str:
    """A view of the strided tensor `x`."""
    shape, is_method = step.result.shape, step.spelling == "method"
    if step.op in ("slice", "at"):
        return (_slice if step.op == "slice" else _at)(step, x).get(step.spelling, x + subscript(step))
    if step.op == "reshape" and (squeezed := squeezing(step, x)):
        return squeezed
    if step.op == "permute":
        order = step.keys.get("order", [])
        moved = [axis for axis, source in enumerate(order) if axis != source]
        return call(f"{x}.transpose", *moved) if is_method and len(moved) == 2 else f"{x}.permute({order})"
    if step.op == "unfold":
        return call(f"{x}.unfold", step.axis, step["size"], step["step"])
    if step.op == "bitcast":
        return f"{x}.view({torch_type(step.result.dtype)})"
    return f"{x}.{'expand' if step.op == 'expand' else 'view'}({shape})"


class Torch(Adapter):
    library = "torch"
    has_guard_pages = True

    def prelude(self, isa: str, threads: int) -> str:
        return f"{cap(isa)}import torch, torch.nn.functional as F\ntorch.set_num_threads({threads})"

    def export(self, value: Any) -> Any:
        torch = sys.modules["torch"]
        return (value.view(torch.int16) if value.dtype is torch.bfloat16 else value).numpy(force=True)

    def finish(self) -> None:
        """After oneDNN has refused one product, PyTorch turns it off for the rest of the process."""
        import torch

        torch.backends.mkldnn.enabled = True

    def issue(self, report: Report) -> str:
        bug = f"### \N{BUG} Describe the bug\n\n{report.description}"
        return f"# {report.title}\n\n{bug}\n\n### Versions\n\n{report.versions}\n"

    def refusal(self, error: Exception) -> str | None:
        message = str(error)
        is_internal = "INTERNAL ASSERT FAILED" in message or "can't allocate memory" in message
        is_of_onednn = message.startswith("could not") and not message.startswith(_NO_KERNEL)
        if is_internal or is_of_onednn or not isinstance(error, RuntimeError | ValueError | IndexError):
            return None
        # The first sentence, up to any list of sizes, so that equal reasons are counted together.
        return re.sub(r"\b\d+\b", "N", re.split(r"\n|\. |: \[| \[| \(", message)[0])[:160]
