"""All that an adapter can tell without its library: its offer, what it refuses, and reproducers."""

from __future__ import annotations

import array
import dataclasses
import json
import math
import platform
import socket
import sys
from typing import Any

from layoutfuzz.adapter import Adapter, Refused, Report
from layoutfuzz.printing import literal, numbers
from layoutfuzz.steps import TYPE_NAMES, Step, decode_step, identifier
from layoutfuzz.wire import framed

_SYMPTOMS = {
    "crash": "Crash",
    "hang": "Hang",
    "error": "Internal error",
    "out-of-bounds": "Access out of bounds",
    "aliasing": "Wrong aliasing",
    "argument": "Wrong write to an argument",
    "bystander": "Stray write",
}
_STAGES = {"none": "Without compiling", "trace": "Traced, but without the code generator"}


def source_of(adapter: Adapter, step: Step, values: str) -> str:
    if step.op == "array":
        return adapter.array(step, values)
    return adapter.drop(step.inputs[0]) if step.op == "drop" else adapter.source(step)


def _check(adapter: Adapter, wrong: dict[str, Any]) -> list[str]:
    """The end of a script, which exits with 1 if that is still wrong."""
    name = identifier(wrong["array"])
    value = adapter.expression(name)
    if "index" in wrong:
        index = ", ".join(map(str, wrong["index"])) or "()"
        expected, bound = float(wrong["expected"]), float(wrong["bound"])
        is_near = f"abs(actual - {literal(expected)}) <= {bound:.3g}"
        actual, right = f"float({value}[{index}])", f"{expected:.9g}"
        subject = f"{name}[{index}]"
        is_wrong = f"not {is_near}" if bound and math.isfinite(expected) else f"actual != {literal(expected)}"
    elif "other" in wrong:
        other = identifier(wrong["other"])
        actual, right = f"{adapter.storage(name)} == {adapter.storage(other)}", wrong["shares"]
        subject, is_wrong = f"whether {name} and {other} share their storage", f"actual != {right}"
    else:
        actual = f'list({value}.shape), str({value}.dtype).strip("\'>").replace("\'", ".").split(".")[-1]'
        right = str((wrong["shape"], TYPE_NAMES[wrong["dtype"]]))
        subject, is_wrong = name, f"actual != {right}"
    return [
        f"actual = {actual}",
        f'print(f"{subject} is {{actual}}, and should be {right}")',
        f"raise SystemExit(int({is_wrong}))",
    ]


def _report(occasion: dict[str, Any], last: Step, script: str) -> Report:
    operators = dict.fromkeys(step.op for step in (last.graph.steps if last.graph else [last]))
    where = ", ".join(operators) or "an empty graph"
    where = f"the gradient of {where}" if last.of else where
    symptom = _SYMPTOMS.get(occasion["kind"], "Wrong result")
    trials = [f"- With {trial}." for trial in occasion["comments"].splitlines()]
    summary = f"The script below fails: {occasion['message']}."
    if "index" in (occasion["wrong"] or {}):
        summary += " The expected value comes from an independent reference implementation."
    for stage, words in _STAGES.items():
        trials = [trial.replace(f"With compile={stage}", words) for trial in trials]
    return Report(
        title=f"{symptom} in {where} ({occasion['subject']}, CPU)",
        summary="\n\n".join(filter(None, [summary, "\n".join(trials)])),
        script=f"```python\n{script}```",
        release=occasion["release"].replace("-", " ", 1),
        system=f"Python {platform.python_version()} on {platform.system()}, {occasion['cpu']}",
    )


class Printer:
    def __init__(self, kind: type[Adapter]) -> None:
        self._kind = kind

    def answer(self, request: list[bytes], _connection: socket.socket) -> bytes:
        if request[0] == b"refusal":
            try:
                self._kind().source(decode_step(json.loads(request[1].decode())))
            except Refused as refusal:
                return framed("ok", f"not offered: {refusal}")
            return framed("ok", "")
        if request[0] == b"describe":
            return framed("ok", self._description())
        occasion = json.loads(request[1])
        steps = [decode_step(json.loads(step)) for step in request[2::2]]
        try:
            script = self._script(occasion, steps, request[3::2])
        except Refused as refusal:
            return framed("refused", f"not offered: {refusal}")
        is_issue = occasion["format"] == "issue"
        return framed("ok", self._kind().issue(_report(occasion, steps[-1], script)) if is_issue else script)

    def _description(self) -> str:
        kind = self._kind
        return json.dumps(
            {
                "summary": (sys.modules[kind.__module__].__doc__ or "").partition("\n")[0],
                "programs_at_once": kind.programs_at_once,
                "has_guard_pages": kind.has_guard_pages,
                "builds_on": kind.builds_on,
                "offer": dataclasses.asdict(kind.offer),
            }
        )

    def _script(self, occasion: dict[str, Any], steps: list[Step], contents: list[bytes]) -> str:
        adapter, lines = self._kind(), []
        if occasion["format"] == "python":
            # Only the first two lines can name an encoding, so the user's own comments come after them.
            lines = ["#!/usr/bin/env python3", f"# A program of layoutfuzz, on {occasion['subject']}."]
            for comment in occasion["comments"].splitlines()[:1]:
                lines.append("# " + "".join(c if " " <= c <= "~" else " " for c in comment))
        lines.append(adapter.prelude(occasion["isa"], occasion["threads"]))
        for step, values in zip(steps, contents, strict=True):
            lines.append(source_of(adapter, step, numbers(array.array("d", values))))
        if occasion.get("kind") == "out-of-bounds":
            lines.append(f"# {occasion['message']}. If this does not crash, run it under valgrind.")
        if occasion.get("wrong"):
            lines += _check(adapter, occasion["wrong"])
        return "".join(f"{line}\n" for line in lines if line)
