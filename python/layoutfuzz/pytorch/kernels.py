"""Compiles the C++ kernels of many graphs as one file.

Nearly all of the C++ compiler's time for one kernel goes into PyTorch's headers and into linking.
The kernels' source and flags stay Inductor's own, and a failure is confirmed without this."""

from __future__ import annotations

import importlib
import importlib.util
import re
from collections.abc import Callable
from typing import Any
from unittest import mock

_PREAMBLE = re.compile(r"^#(?:include\b|define PY_SSIZE_T_CLEAN).*$", re.MULTILINE)
_ENTRY = re.compile(r"\b((?:PyInit_)?kernel)(?=\s*\()")


def _suffix(number: int) -> str:
    """Inductor loads the first kernel, by its usual name."""
    return str(number or "")


class Kernels:
    """From now on, Inductor gets kernels that are not compiled yet, and that `pause` when they are called."""

    def __init__(self, pause: Callable[[], None]) -> None:
        self._pause = pause
        self._cache = importlib.import_module("torch._inductor.codecache").CppPythonBindingsCodeCache
        self._compiled: dict[str, Any] = {}
        self._wanted: dict[str, None] = {}
        compiler = importlib.import_module("torch._inductor.async_compile").AsyncCompile
        compiler.cpp_pybinding = staticmethod(self._deferred)

    def _deferred(self, types: list[str], body: str) -> Callable[..., None]:
        with mock.patch.object(self._cache, "load_async") as load:
            self._cache.load_pybinding_async(types, body)
        source = load.call_args.args[0]
        if source not in self._compiled:
            self._wanted[source] = None

        def kernel(*arguments: object) -> None:
            if source not in self._compiled:
                self._pause()
            self._compiled[source](*arguments)

        return kernel

    def compile(self) -> None:
        """If that fails, so do the kernels' calls."""
        sources, self._wanted = list(self._wanted), {}
        lines = list(dict.fromkeys(line for source in sources for line in _PREAMBLE.findall(source)))
        for number, source in enumerate(sources):
            body = _ENTRY.sub(rf"\g<1>{_suffix(number)}", _PREAMBLE.sub("", source))
            lines.append(f"namespace graph{number} {{\n{body}\n}}")
        try:
            first = self._cache.load("\n".join(lines))
        except Exception:
            return
        for number, source in enumerate(sources):
            spec = importlib.util.spec_from_file_location(
                f"{first.key}.kernel{_suffix(number)}", first.__file__
            )
            assert spec is not None
            self._compiled[source] = importlib.util.module_from_spec(spec).kernel
