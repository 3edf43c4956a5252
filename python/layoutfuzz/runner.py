"""Runs the source that an adapter prints, and tells the harness what has become of every array."""

from __future__ import annotations

import ctypes
import functools
import json
import socket
import warnings
from dataclasses import replace
from types import CodeType
from typing import Any

import numpy

from layoutfuzz.adapter import Adapter, Refused
from layoutfuzz.printer import source_of
from layoutfuzz.steps import TYPE_NAMES, Step, decode_step, identifier
from layoutfuzz.wire import framed

_TYPES = {name: dtype for dtype, name in TYPE_NAMES.items()} | {"int16": "bf16"}


@functools.lru_cache(maxsize=256)
def _description(dtype: numpy.dtype[Any], shape: tuple[int, ...]) -> str:
    return f"{'x'.join(map(str, shape)) or 'scalar'} of {_TYPES.get(dtype.name, dtype.name)}"


@functools.lru_cache(maxsize=4096)
def _compiled(source: str) -> CodeType:
    return compile(source, "<program>", "exec")


def _message_of(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:400]}"


class Runner:
    def __init__(self, kind: type[Adapter], guards: str) -> None:
        self._kind = kind
        self._adapter = kind()
        # Loaded first, its two functions take the place of c10's.
        self._guards = ctypes.CDLL(guards, ctypes.RTLD_GLOBAL) if kind.has_guard_pages else None
        if self._guards:
            self._guards.layoutfuzz_watch_guards()
            self._guards.layoutfuzz_take_overrun.restype = ctypes.c_char_p
        warnings.simplefilter("ignore")
        self._adapter.load()
        self._prelude: dict[str, Any] = {"__name__": "__main__"}
        self._variables: dict[str, Any] = {}
        self._told: dict[str, tuple[str, bytes] | None] = {}  # what the harness has of each array

    def answer(self, request: list[bytes], connection: socket.socket) -> bytes:
        verb = request[0]
        if verb == b"step":
            if self._guards:
                self._guards.layoutfuzz_set_guard(int(request[1]))
            fields = json.loads(request[2])
            for name, *_ in fields["results"]:
                self._told.setdefault(name, None)
            return self._step(decode_step(fields), request[3], connection)
        if verb == b"storage":
            expression = self._adapter.storage(identifier(request[1].decode()))
            return framed("ok", str(eval(expression, self._variables)) if expression else "")
        if verb == b"start":
            exec(self._adapter.prelude(request[1].decode(), int(request[2])), self._prelude)
        self._variables.clear()
        self._adapter.finish()
        self._adapter, self._variables, self._told = self._kind(), dict(self._prelude), {}
        self._overrun()
        return framed("ok", self._adapter.release() if verb == b"release" else "")

    def _step(self, step: Step, values: bytes, connection: socket.socket) -> bytes:
        self._adapter.kernel = ""
        try:
            source = source_of(self._adapter, step, "values")
        except Refused as refusal:
            return framed("skipped", f"not offered: {refusal}")
        if self._adapter.kernel:
            connection.sendall(framed("kernel", self._adapter.kernel))
        try:
            self._variables["values"] = numpy.frombuffer(values)
            exec(_compiled(source), self._variables)
        except MemoryError:
            raise
        except Exception as error:
            if overrun := self._overrun():
                return framed("overrun", overrun)
            reason = self._reason_to_skip(step, error)
            if reason is None:
                return framed("error", _message_of(error))
            for result in step.results:
                if result.is_new:
                    self._variables.pop(result.name, None)
            return framed("skipped", f"refused: {reason}")
        try:
            changes = self._changes()
        except MemoryError:
            raise
        except Exception as error:
            return framed("error", f"an array cannot be read: {_message_of(error)}")
        overrun = self._overrun()
        return framed("overrun", overrun) if overrun else framed("ok", *changes)

    def _reason_to_skip(self, step: Step, error: Exception) -> str | None:
        """A compiler need not do what the library turns down without it."""
        if step.graph is None or step["compile"] == "none" or not self._kind.offer.lesser_compilations:
            return self._adapter.refusal(error)
        if reason := self._adapter.compiler_refusal(error):
            return reason
        try:
            exec(self._adapter.source(replace(step, keys=step.keys | {"compile": "none"})), self._variables)
        except Exception as eager_error:
            return self._adapter.refusal(eager_error)
        return None

    def _changes(self) -> list[bytes | str]:
        """The name, the description and the row-major bytes of each array that is not as it was."""
        changes: list[bytes | str] = []
        for name, told in self._told.items():
            value = self._variables.get(identifier(name))
            if value is None:
                self._told[name] = None
                continue
            array = numpy.asarray(self._adapter.export(value))
            now = _description(array.dtype, array.shape), array.tobytes()
            if now != told:
                self._told[name] = now
                changes += [name, *now]
        return changes

    def _overrun(self) -> bytes | None:
        return self._guards.layoutfuzz_take_overrun() if self._guards else None
