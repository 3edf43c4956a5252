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
    programs_at_once = 12
    _caches: Path | None = None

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
        """Also compiles once, since the first time takes seconds in each process."""
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
        # With this cache, what a program does would depend on the programs before it.
        os.environ["TORCHINDUCTOR_AUTOGRAD_CACHE"] = "0"
        is_own_cache = _CACHE_VARIABLE not in os.environ
        torch = importlib.import_module("torch")
        logging.disable(logging.ERROR)
        try:
            # Only the kernels may come from a cache, or there would be little to warm up.
            with importlib.import_module("torch._inductor.config").patch(fx_graph_cache=False):
                x = torch.ones(1, 2, 4, 20, requires_grad=True)
                torch.compile(_warm_up, backend=self.backend)(x, torch.ones(20)).sum().backward()
        except Exception as error:
            raise SystemExit(f"torch.compile does not work here. It needs a C++ compiler. {error}") from None
        torch.compiler.reset()
        if is_own_cache:
            Compiled._caches = Path(tempfile.mkdtemp(prefix="layoutfuzz-inductor-"))
            atexit.register(shutil.rmtree, Compiled._caches, ignore_errors=True)

    def finish(self) -> None:
        if self.has_definitions:
            importlib.import_module("torch").compiler.reset()
        if self._caches:
            # A night's graphs would fill the disk, and only the latest ever come again.
            period = int(time.time() // _SECONDS_PER_CACHE)
            os.environ[_CACHE_VARIABLE] = str(self._caches / str(period))
            shutil.rmtree(self._caches / str(period - 2), ignore_errors=True)
