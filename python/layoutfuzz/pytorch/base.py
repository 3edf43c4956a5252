"""The part of an adapter that is the same for every kind of tensor."""

from __future__ import annotations

import re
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


def view(step: Step, x: str) -> str:
    """A view of the strided tensor `x`."""
    shape, is_method = step.result.shape, step.spelling == "method"
    if step.op == "slice" and is_method and step["step"] == 1:
        return call(f"{x}.narrow", step.axis, step["begin"], shape[step.axis])
    if step.op == "slice" and step.spelling == "composed" and step["step"] == 1:
        return f"{x}.tensor_split([{step['begin']}, {step['end']}], {step.axis})[1]"
    if step.op == "at" and is_method:
        return call(f"{x}.select", step.axis, step["index"])
    if step.op in ("slice", "at"):
        return x + subscript(step)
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
        import torch

        return (value.view(torch.int16) if value.dtype is torch.bfloat16 else value).numpy(force=True)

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
