"""Spares the compiler work that changes nothing of the code that it generates."""

from __future__ import annotations

import contextlib
import functools
import gc
import importlib
import itertools
import os
import random
from collections.abc import Callable
from typing import Any

# Tracing makes so many objects that Python's usual collections take a fourteenth of its time.
_OBJECTS_PER_COLLECTION = 100_000
_POINTS = 8
_IMPORTED_LATE = ("sympy.physics.units", "torch.distributed.tensor.experimental")


def _has_uneven_steps(index: Any, variable: Any, lanes: int) -> bool:
    """Whether that shows at one of some points, among the lanes of one vector."""
    draw = random.Random(0)
    integer = importlib.import_module("sympy").Integer
    others = sorted(index.free_symbols - {variable}, key=str)
    for _ in range(_POINTS):
        with contextlib.suppress(ZeroDivisionError):
            line = index.xreplace({symbol: integer(draw.randint(2, 7)) for symbol in others})
            places = [line.xreplace({variable: integer(lane)}) for lane in range(lanes)]
            steps = {later - earlier for earlier, later in itertools.pairwise(places)}
            if len(steps) > 1 and all(step.is_Integer for step in steps):
                return True
    return False


def _with_trial(stride_of: Callable[..., Any]) -> Callable[..., Any]:
    """With dynamic shapes, SymPy may take minutes to simplify a stride that is no constant anyway.

    Of such a stride, Inductor asks only whether it has the loop's variable."""

    @functools.lru_cache
    def stride(index: Any, variable: Any, lanes: int | None = None) -> Any:
        is_involved = any(part.has(variable) for part in index.atoms(function))
        if lanes and is_involved and _has_uneven_steps(index, variable, lanes):
            return index.xreplace({variable: variable + 1}) - index
        return stride_of(index, variable, lanes)

    function = importlib.import_module("sympy").Function
    return stride


def before_import() -> None:
    os.environ["TORCH_DYNAMO_RUN_GC_AFTER_COMPILE"] = "0"
    os.environ["SYMPY_CACHE_SIZE"] = "20000"


def after_import() -> None:
    # Each fork would do these for itself.
    importlib.import_module("torch._inductor.codecache").torch_key()
    for module in _IMPORTED_LATE:
        with contextlib.suppress(ImportError):
            importlib.import_module(module)
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    # It times the guards for a log, after flushing the processor's caches.
    vars(importlib.import_module("torch._dynamo.guards"))["profile_guard_manager"] = lambda *_: 0.0
    generator = vars(importlib.import_module("torch._inductor.codegen.cpp"))
    if stride_of := generator.get("stride_at_vec_range"):  # not every release has it
        generator["stride_at_vec_range"] = _with_trial(stride_of)
