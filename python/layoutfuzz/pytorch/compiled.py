"""Graphs under `torch.compile`."""

from __future__ import annotations

import atexit
import importlib
import logging
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from layoutfuzz.adapter import require
from layoutfuzz.printing import call
from layoutfuzz.pytorch import shortcuts, vectors
from layoutfuzz.pytorch.graphs import Functions
from layoutfuzz.pytorch.kernels import Kernels
from layoutfuzz.pytorch.strided import OFFER
from layoutfuzz.steps import Step

_CACHE_VARIABLE = "TORCHINDUCTOR_CACHE_DIR"
_SECONDS_PER_CACHE = 900

# The limits that the compiler itself names as such.
_LIMITS = (
    "does not yet handle input mutations on views with different dtypes",
    "does not yet handle non-differentiable view input mutations",
    "Encountered aliased inputs that are mutated in the graph",
    "functionalization encountered a tensor being mutated that has internal overlap",
)


def _warm_up(x: Any, y: Any) -> Any:
    """It calls nothing of oneDNN's, which would settle its instruction set for all forks."""
    y[1:].add_(1)
    return (x.sin() * y).softmax(-1).sum(1)


class Compiled(Functions):
    offer = replace(
        OFFER,
        reuse=False,
        graph_percent=100,
        spellings=[*OFFER.spellings, "dynamic"],
        lesser_compilations=["none", "trace"],
        cost=3,
        kernel_identifies_bug=True,
    )
    backend = "inductor"
    freezes = False
    programs_at_once = 24
    slow_packages = ("sympy",)  # with dynamic shapes, it may cost one graph as much as a hundred others
    _caches: Path | None = None

    def prelude(self, isa: str, threads: int) -> str:
        settings = vectors.settings(isa) if self.backend == "inductor" else []
        settings += ["config.freezing = True"] * self.freezes
        imports = ["from torch._inductor import config"] if settings else []
        return "\n".join([super().prelude(isa, threads), *imports, *settings])

    def compiler(self, step: Step, function: str) -> str:
        backend = "aot_eager" if step["compile"] == "trace" else self.backend
        dynamic = step.spelling == "dynamic" or None
        return call(
            "torch.compile",
            function,
            backend=None if backend == "inductor" else f'"{backend}"',
            dynamic=dynamic,
        )

    def invoke(self, step: Step, function: str, arguments: list[str], bound: str, lines: list[str]) -> str:
        assert step.graph is not None
        require(not step.graph.inner_steps("as_strided"), "as_strided where the compiler picks the layouts")
        if step["compile"] != "none":
            compiler = self.compiler(step, function)
            function, is_new = self.once("compiled", compiler)
            if is_new:
                lines.append(f"{function} = {compiler}")
        return super().invoke(step, function, arguments, bound, lines)

    def compiler_refusal(self, error: Exception) -> str | None:
        return next((f"the compiler says: {limit}" for limit in _LIMITS if limit in str(error)), None)

    def compile_together(self, pause: Callable[[], None]) -> Callable[[], None]:
        return Kernels(pause).compile

    def load(self) -> None:
        """Also compiles in each way, since the first time takes seconds in each process."""
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
        # With this cache, what a program does would depend on the programs before it.
        os.environ["TORCHINDUCTOR_AUTOGRAD_CACHE"] = "0"
        is_own_cache = _CACHE_VARIABLE not in os.environ
        shortcuts.before_import()
        torch = importlib.import_module("torch")
        logging.disable(logging.ERROR)
        try:
            # Only the kernels may come from a cache, or there would be little to warm up.
            config = importlib.import_module("torch._inductor.config")
            with config.patch(fx_graph_cache=False, freezing=self.freezes):
                compiled = torch.compile(_warm_up, backend=self.backend)
                with torch.no_grad():
                    for length in (20, 21):
                        compiled(torch.ones(2, length), torch.ones(length))
                if not self.freezes:
                    compiled(torch.ones(2, 20, requires_grad=True), torch.ones(20)).sum().backward()
        except Exception as error:
            raise SystemExit(f"torch.compile does not work here. It needs a C++ compiler. {error}") from None
        torch.compiler.reset()
        if self.backend == "inductor":
            vectors.forget_failed_probe()
        shortcuts.after_import()
        if is_own_cache:
            Compiled._caches = Path(tempfile.mkdtemp(prefix="layoutfuzz-inductor-"))
            atexit.register(shutil.rmtree, Compiled._caches, ignore_errors=True)

    def finish(self) -> None:
        super().finish()
        if self.has_definitions:
            importlib.import_module("torch").compiler.reset()
        if self._caches:
            # A night's graphs would fill the disk, and only the latest ever come again.
            period = int(time.time() // _SECONDS_PER_CACHE)
            os.environ[_CACHE_VARIABLE] = str(self._caches / str(period))
            shutil.rmtree(self._caches / str(period - 2), ignore_errors=True)
