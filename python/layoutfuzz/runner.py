"""Runs the source that an adapter prints, and tells the harness what has become of every array."""

from __future__ import annotations

import ctypes
import functools
import itertools
import json
import re
import signal
import socket
import traceback
import warnings
from collections.abc import Callable
from dataclasses import replace
from types import CodeType
from typing import Any

import numpy

from layoutfuzz.adapter import Adapter, Refused
from layoutfuzz.printer import source_of
from layoutfuzz.steps import TYPE_NAMES, Step, decode_step, identifier
from layoutfuzz.turns import Overdue, Turns
from layoutfuzz.wire import framed

Reply = list[bytes | str]

_SHARE_OF_TIMEOUT = 1 / 6  # for a program that is in a slow package
_TYPES = {name: dtype for dtype, name in TYPE_NAMES.items()} | {"int16": "bf16"}


@functools.lru_cache(maxsize=256)
def _type_of(dtype: numpy.dtype[Any]) -> str:
    return _TYPES.get(dtype.name, dtype.name)


@functools.lru_cache(maxsize=4096)
def _compiled(source: str, file: str) -> CodeType:
    return compile(source, file, "exec")


def _message_of(error: BaseException, adapter: Adapter) -> str:
    return f"{type(error).__name__}: {' '.join(adapter.message(error).split())[:400]}"


def _origin_of(error: BaseException, adapter: Adapter) -> str:
    """One word for an error inside a compiler, which is the same for other programs that meet it."""
    while inner := getattr(error, "inner_exception", None) or error.__cause__:
        error = inner
    frames = traceback.extract_tb(error.__traceback__)
    without_paths = re.sub(r"\S*/\S*", "", adapter.message(error).partition("\n")[0])
    words = re.findall(r"\b[A-Za-z]{3,}\b", without_paths)[:4]
    return "-".join([type(error).__name__, *(frame.name.strip("<>_") for frame in frames[-1:]), *words])[:90]


class Guards:
    """The guard pages around PyTorch's memory, if the adapter has them."""

    def __init__(self, file: str | None) -> None:
        # Loaded first, its two functions take the place of c10's.
        self._library = ctypes.CDLL(file, ctypes.RTLD_GLOBAL) if file else None
        if self._library:
            self._library.layoutfuzz_watch_guards()
            self._library.layoutfuzz_take_overrun.restype = ctypes.c_char_p

    def outlive_faults(self) -> None:
        if self._library:
            self._library.layoutfuzz_outlive_faults()

    def put_at(self, end: bytes) -> None:
        if self._library:
            self._library.layoutfuzz_set_guard(end == b"start")

    def take_overrun(self) -> bytes | None:
        return self._library.layoutfuzz_take_overrun() if self._library else None


class Run:
    """Of one program."""

    def __init__(self, adapter: Adapter, variables: dict[str, Any], guards: Guards, file: str) -> None:
        self._adapter, self._variables, self._guards, self._file = adapter, variables, guards, file
        self._told: dict[str, tuple[Any, ...] | None] = {}  # what the harness has of each array

    def step(self, guard: bytes, text: bytes, values: bytes, note_kernel: Callable[[str], None]) -> Reply:
        fields = json.loads(text.decode())
        for name, *_ in fields["results"]:
            self._told.setdefault(name, None)
        step = decode_step(fields)
        self._adapter.kernel = ""
        try:
            source = source_of(self._adapter, step, "values")
        except Refused as refusal:
            return ["skipped", f"not offered: {refusal}"]
        if self._adapter.kernel:
            note_kernel(self._adapter.kernel)
        self._guards.put_at(guard)
        self._variables["values"] = numpy.frombuffer(values)
        try:
            exec(_compiled(source, self._file), self._variables)
        except MemoryError:
            raise
        except Exception as error:
            reply = self._after_error(step, error, note_kernel)
        else:
            reply = self._after_success(step)
        overrun = self._guards.take_overrun()
        return ["overrun", overrun] if overrun else reply

    def finish(self) -> None:
        self._variables.clear()
        self._adapter.finish()
        self._guards.take_overrun()

    def _after_error(self, step: Step, error: Exception, note_kernel: Callable[[str], None]) -> Reply:
        reason = self._reason_to_skip(step, error)
        if reason is None:
            if step.graph:
                note_kernel(_origin_of(error, self._adapter))
            return ["error", _message_of(error, self._adapter)]
        for result in step.results:
            if result.is_new:
                self._variables.pop(result.name, None)
        return ["skipped", f"refused: {reason}"]

    def _reason_to_skip(self, step: Step, error: Exception) -> str | None:
        """A compiler need not do what the library turns down without it."""
        if step.graph is None or step["compile"] == "none" or not self._adapter.offer.lesser_compilations:
            return self._adapter.refusal(error)
        if reason := self._adapter.compiler_refusal(error):
            return reason
        try:
            exec(self._adapter.source(replace(step, keys=step.keys | {"compile": "none"})), self._variables)
        except Exception as eager_error:
            return self._adapter.refusal(eager_error)
        return None

    def _after_success(self, step: Step) -> Reply:
        try:
            changes = self._changes()
        except MemoryError:
            raise
        except Exception as error:
            return ["error", f"an array cannot be read: {_message_of(error, self._adapter)}"]
        return ["ok", self._storages() if step.graph else "", *changes]

    def _changes(self) -> Reply:
        """The name, the description and the row-major bytes of each array that is not as it was."""
        changes: Reply = []
        for name, told in self._told.items():
            value = self._variables.get(identifier(name))
            if value is None:
                self._told[name] = None
                continue
            array = numpy.asarray(self._adapter.export(value))
            dtype, shape, data = now = array.dtype, array.shape, array.tobytes()
            if now != told:
                self._told[name] = now
                changes += [name, f"{'x'.join(map(str, shape)) or 'scalar'} of {_type_of(dtype)}", data]
        return changes

    def _storages(self) -> str:
        asked = {name: self._adapter.storage(identifier(name)) for name, told in self._told.items() if told}
        return " ".join(f"{name} {eval(source, self._variables)}" for name, source in asked.items() if source)


class Runner:
    def __init__(self, kind: type[Adapter], guards: str) -> None:
        self._kind = kind
        self._guards = Guards(guards if kind.has_guard_pages else None)
        warnings.simplefilter("ignore")
        kind().load()
        self._prelude: dict[str, Any] = {"__name__": "__main__"}
        self._run = self._new_run()
        self._turns = Turns(kind.slow_packages)
        self._compile: Callable[[], None] | None = None

    def answer(self, request: list[bytes], connection: socket.socket) -> bytes:
        verb, *parts = request
        if verb == b"steps":
            return framed(*self._run_steps(parts[0], parts[1:], connection))
        if verb == b"ahead":
            return framed("ok", *self._run_ahead(float(parts[0]), parts[1:]))
        if verb == b"release":
            return framed("ok", self._kind().release())
        if verb == b"start":
            exec(self._kind().prelude(parts[0].decode(), int(parts[1])), self._prelude)
        self._run.finish()
        self._run = self._new_run()
        return framed("ok")

    def _new_run(self, file: str = "<program>") -> Run:
        return Run(self._kind(), dict(self._prelude), self._guards, file)

    def _run_steps(self, guard: bytes, parts: list[bytes], connection: socket.socket) -> Reply:
        """Gives the last answer. Each other is sent before the next step, which may be the process's end."""
        reply: Reply = []
        for text, values in zip(parts[::2], parts[1::2], strict=True):
            if reply:
                connection.sendall(framed(*reply))
            reply = self._run.step(
                guard, text, values, lambda name: connection.sendall(framed("kernel", name))
            )
            if reply[0] != "ok":
                break
        return reply

    def _run_ahead(self, seconds: float, parts: list[bytes]) -> Reply:
        """Takes and gives the parts that harness/python/connection.hpp describes."""
        signal.setitimer(signal.ITIMER_REAL, seconds)
        # One program's stray access should not cost all that the others have compiled.
        self._guards.outlive_faults()
        self._compile = self._compile or self._kind().compile_together(self._turns.pause)
        steps = zip(parts[::4], parts[1::4], parts[2::4], parts[3::4], strict=True)
        programs = {number: list(own) for number, own in itertools.groupby(steps, key=lambda step: step[0])}
        # What a compiler has learnt of a function may go by the name of its file.
        runs = {number: self._new_run(f"<program {number.decode()}>") for number in programs}
        replies: Reply = []

        def perform(number: bytes) -> None:
            own: Reply = []
            for _, guard, text, values in programs[number]:
                kernels = [""]
                try:
                    reply = runs[number].step(guard, text, values, kernels.append)
                except Overdue:
                    reply = ["abandoned", f"given up: too long in {', '.join(self._kind.slow_packages)}"]
                if reply[0] not in ("ok", "skipped", "abandoned"):
                    return
                own += [number, kernels[-1], str(len(reply)), *reply]
                if reply[0] != "ok":
                    break
            replies.extend(own)

        tasks = [functools.partial(perform, number) for number in programs]
        self._turns.run(tasks, self._compile, _SHARE_OF_TIMEOUT * seconds / max(len(tasks), 1))
        for run in runs.values():
            run.finish()
        signal.setitimer(signal.ITIMER_REAL, 0)
        return replies
