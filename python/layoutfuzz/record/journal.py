"""What one process has recorded. `audit/record/journals.cpp` reads it.

NAME.jsonl has a record a line, each written before its call is made. NAME.counts is mapped into memory, and
has eight bytes for each line: how often that record ran. So both outlast a crash."""

from __future__ import annotations

import contextlib
import json
import mmap
import os
import sys
import tempfile
import threading
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

MOST_RECORDS = 20_000
OVERFLOW = 0  # the first line counts the calls that came after that limit

Place = tuple[str, int]
Record = dict[str, Any]

_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
_STANDARD = os.path.dirname(os.__file__) + os.sep


def users_place(frames: Iterable[Place]) -> Place:
    """Of frames from the innermost out, the first in the user's own files, or else in a package of theirs."""
    frameworks = os.path.dirname(sys.modules["torch"].__file__ or "") + os.sep
    in_package: Place | None = None
    for file, line in frames:
        if file.startswith((_OURS, frameworks)) or (file[:1] == "<" and file not in ("<string>", "<stdin>")):
            continue
        place = (file if file[:1] == "<" else os.path.abspath(file), line)
        if "site-packages" in file or "dist-packages" in file:
            in_package = in_package or place
        elif not file.startswith(_STANDARD):
            return place
    return in_package or (sys.argv[0], 0)


def stack() -> Iterator[Place]:
    frame: Any = sys._getframe()
    while frame is not None:
        yield frame.f_code.co_filename, frame.f_lineno or 0
        frame = frame.f_back


class Journal:
    def __init__(self) -> None:
        self.folder = os.environ["LAYOUTFUZZ_RECORDING"]
        self.reset()
        os.register_at_fork(after_in_child=self.reset)

    def reset(self) -> None:
        self.numbers: dict[Hashable, int] = {}  # of the lines, by what makes a record distinct
        self.counts: Any = [0]
        self.file = ""
        self.lines = 0
        self.lock = threading.RLock()

    def add(self, record: Record, key: Hashable = None) -> int:
        """Gives the number of the record's line."""
        with self.lock:
            if key in self.numbers:
                return self.numbers[key]
            try:
                if not self.file:
                    self.open()
                if self.lines == MOST_RECORDS:
                    return OVERFLOW
                self.append(record)
            except OSError:  # the audit is over, and this process has outlived it
                return OVERFLOW
            if key is not None:
                self.numbers[key] = self.lines - 1
            return self.lines - 1

    def note_gap(self, reason: str) -> None:
        """Says that something went unrecorded."""
        self.add({"gap": reason}, reason)

    def open(self) -> None:
        descriptor, name = tempfile.mkstemp(".counts", f"{os.getpid():010}-", self.folder)
        os.ftruncate(descriptor, 8 * MOST_RECORDS)
        self.counts = memoryview(mmap.mmap(descriptor, 0)).cast("q")
        os.close(descriptor)
        self.file = name.removesuffix(".counts") + ".jsonl"
        cap = os.environ.get("ONEDNN_MAX_CPU_ISA", os.environ.get("DNNL_MAX_CPU_ISA", ""))
        version = getattr(sys.modules.get("torch"), "__version__", "")
        header = {"python": sys.executable, "release": "torch-" + version.split("+")[0], "isa": cap.lower()}
        self.append(header | {"capability": os.environ.get("ATEN_CPU_CAPABILITY", "")})

    def append(self, record: Record) -> None:
        with open(self.file, "a") as file:
            file.write(json.dumps(record) + "\n")
        self.lines += 1

    @contextlib.contextmanager
    def logging_as(self, number: int | None) -> Iterator[None]:
        """Meanwhile, what oneDNN logs in this thread belongs to that record. With None, it is dropped."""
        self.tell("-" if number is None else f"{os.path.basename(self.file)}:{number}")
        try:
            yield
        finally:
            self.tell("")

    def tell(self, owner: str) -> None:
        with contextlib.suppress(OSError):
            log = os.open(os.path.join(self.folder, "log"), os.O_RDWR)
            try:
                os.write(log, f"0 {threading.get_native_id()} {owner}\n".encode())
            finally:
                os.close(log)


journal = Journal()
