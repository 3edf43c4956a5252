"""Lets several programs take turns, so that what each of them waits for is compiled in one go."""

from __future__ import annotations

import contextvars
import ctypes
import sys
import threading
import time
from collections.abc import Callable, Sequence

_SECONDS_BETWEEN_LOOKS = 0.2


class Overdue(BaseException):
    """Raised in a task. It is no `Exception`, which a library might catch."""


class Turns:
    """Only one task runs at a time. It has a thread only so that it can pause deep inside a library."""

    def __init__(self, slow_packages: Sequence[str]) -> None:
        self._slow_packages = slow_packages
        self._given_back = threading.Semaphore(0)
        self._waiting: list[tuple[int, threading.Semaphore]] = []

    def pause(self) -> None:
        """For a task: waits until the others have paused or ended too, and `between` has run."""
        resumed = threading.Semaphore(0)
        self._waiting.append((threading.get_ident(), resumed))
        self._given_back.release()
        resumed.acquire()

    def run(self, tasks: Sequence[Callable[[], None]], between: Callable[[], None], seconds: float) -> None:
        """A task is overdue if it has had so much CPU time, and is in one of the slow packages."""
        for task in tasks:
            # A library may keep its settings in context variables.
            thread = threading.Thread(target=contextvars.copy_context().run, args=(self._perform, task))
            thread.start()
            self._wait_for(thread.ident or 0, seconds)
        while self._waiting:
            between()
            paused, self._waiting = self._waiting, []
            for number, resumed in paused:
                resumed.release()
                self._wait_for(number, seconds)

    def _wait_for(self, thread: int, seconds: float) -> None:
        while not self._given_back.acquire(timeout=_SECONDS_BETWEEN_LOOKS):
            frame = sys._current_frames().get(thread)
            if frame is None or frame.f_globals.get("__name__", "").split(".")[0] not in self._slow_packages:
                continue
            if time.clock_gettime(time.pthread_getcpuclockid(thread)) > seconds:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(Overdue))

    def _perform(self, task: Callable[[], None]) -> None:
        try:
            task()
        finally:
            self._given_back.release()
