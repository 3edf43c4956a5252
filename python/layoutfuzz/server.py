"""The fork server. It loads an adapter, and forks a process for each connection that the harness asks for.

Its standard input takes the orders of harness/executor/wire.hpp.
harness/python/connection.hpp lists the requests.
"""

from __future__ import annotations

import contextlib
import gc
import importlib.util
import inspect
import os
import resource
import select
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from layoutfuzz.adapter import Adapter
from layoutfuzz.wire import framed, receive

Answer = Callable[[list[bytes], socket.socket], bytes]


def load_adapter(file: Path) -> type[Adapter]:
    """The one adapter that the file defines."""
    if not file.resolve().is_relative_to(Path(__file__).resolve().parent):
        sys.path.append(str(file.parent))
    spec = importlib.util.spec_from_file_location("layoutfuzz_subject", file)
    if spec is None or spec.loader is None:
        sys.exit(f"{file} is no Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        sys.exit(
            "".join(traceback.format_exception(error, limit=0 if isinstance(error, SyntaxError) else -1))
        )
    classes = [
        one
        for one in vars(module).values()
        if inspect.isclass(one) and issubclass(one, Adapter) and one.__module__ == spec.name
    ]
    if len(classes) != 1:
        sys.exit(f"{file} must define one subclass of layoutfuzz.adapter.Adapter, and has {len(classes)}")
    lacks = [
        *classes[0].__abstractmethods__,
        *(n for n in ("library", "offer") if not hasattr(classes[0], n)),
    ]
    if lacks:
        sys.exit(f"{file}: {classes[0].__name__} lacks {', '.join(sorted(lacks))}")
    return classes[0]


def _converse(channel: int, answer: Answer) -> None:
    with socket.socket(fileno=channel) as connection, open(channel, "rb", closefd=False) as stream:
        while request := receive(stream):
            try:
                reply = answer(request, connection)
            except MemoryError:
                reply = framed("memory")
            except Exception:
                reply = framed("broken", traceback.format_exc())
            connection.sendall(reply)


def _put_down(process: int, control: int) -> None:
    # Its group has the compilers that it started.
    for kill in (os.kill, os.killpg):
        with contextlib.suppress(ProcessLookupError):
            kill(process, signal.SIGKILL)
    status = os.waitpid(process, 0)[1]
    with contextlib.suppress(OSError):
        os.write(control, framed(str(status)))
    os.close(control)


def _fork(descriptors: list[int], unwanted: list[int], answer: Answer) -> int:
    channel, _, log = descriptors
    if process := os.fork():
        os.close(channel)
        os.close(log)
        return process
    try:
        os.setpgid(0, 0)
        os.dup2(log, 1)
        os.dup2(log, 2)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for descriptor in unwanted:
            os.close(descriptor)
        os.set_inheritable(channel, False)
        _converse(channel, answer)
    finally:
        os._exit(0)


def serve(answer: Answer) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # If the kernel has to kill for memory, the harness should live to say so.
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    # A collection in a fork would copy every page that the import has filled.
    gc.freeze()
    # Whoever reads the harness's output should not have to wait for this process to end.
    os.dup2(2, 1)
    orders = socket.socket(fileno=0)
    orders.send(b"\0")
    processes: dict[int, int] = {}  # by control socket
    try:
        while True:
            ready = select.select([0, *processes], [], [])[0]
            for control in filter(None, ready):
                _put_down(processes.pop(control), control)
            if 0 not in ready:
                continue
            descriptors = socket.recv_fds(orders, 1, 3)[1]
            if not descriptors:
                return
            control = descriptors[1]
            processes[control] = _fork(descriptors, [*processes, control], answer)
            with contextlib.suppress(OSError):
                os.write(control, framed(str(processes[control])))
    finally:
        for control, process in processes.items():
            _put_down(process, control)


def main() -> None:
    """Takes the adapter's file, and if its forks are to run programs also the library of guard pages."""
    adapter = load_adapter(Path(sys.argv[1]))
    if len(sys.argv) == 2:
        from layoutfuzz.printer import Printer

        serve(Printer(adapter).answer)
        return
    for module in (adapter.library, "numpy"):
        if importlib.util.find_spec(module) is None:
            sys.exit(
                f"{sys.executable} has no module {module}. Install it there, or name another interpreter "
                "with --python. `scripts/run --torch`, `--jax` and `--tensorflow` install one."
            )
    from layoutfuzz.runner import Runner

    serve(Runner(adapter, sys.argv[2]).answer)
