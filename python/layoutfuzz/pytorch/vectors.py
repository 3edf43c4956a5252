"""Makes a cap on the instruction set choose the vectors of Inductor's kernels too.

Without a cap, Inductor does as it does for the user. That may be scalar code: it gives vectors up where its
probe does not load, as with conda-forge's PyTorch, whose Sleef is a library that Inductor does not link."""

from __future__ import annotations

import importlib

_BITS = {"sse41": 1, "avx": 1, "avx2": 256, "avx512_core": 512}


def settings(isa: str) -> list[str]:
    if isa not in _BITS:
        return []
    if _BITS[isa] == 1:
        return ["config.cpp.simdlen = 1"]
    return [
        'import ctypes; ctypes.CDLL("libtorch_cpu.so", ctypes.RTLD_GLOBAL)  # the kernels need its Sleef',
        f"config.cpp.vec_isa_ok, config.cpp.simdlen = True, {_BITS[isa]}",
    ]


def forget_failed_probe() -> None:
    """So that a fork heeds those settings, as a new process would. The probe itself is not run again."""
    probe = importlib.import_module("torch._inductor.cpu_vec_isa")
    if not probe.valid_vec_isa_list():
        for answer in (
            probe.valid_vec_isa_list,
            *(type(one).__bool__ for one in probe.supported_vec_isa_list),
        ):
            getattr(answer, "cache_clear", lambda: None)()
