"""Lets several programs take turns, so that what each of them waits for is compiled in one go."""

from __future__ import annotations

import contextvars
import threading
from collections.abc import Callable, Sequence


class Turns:
    """Only one task runs at a time. It has a thread only so that it can pause deep inside a library."""

    def __init__(self) -> None:
        self._given_back = threading.Semaphore(0)
        self._waiting: list[threading.Semaphore] = []

    def pause(self) -> None:
        """For a task: waits until the others have paused or ended too, and `between` has run."""
        resumed = threading.Semaphore(0)
        self._waiting.append(resumed)
        self._given_back.release()
        resumed.acquire()

    def run(self, tasks: Sequence[Callable[[], None]], between: Callable[[], None]) -> None:
        for task in tasks:
            # A library may keep its settings in context variables.
            threading.Thread(target=contextvars.copy_context().run, args=(self._perform, task)).start()
            self._given_back.acquire()
        while self._waiting:
            between()
            paused, self._waiting = self._waiting, []
            for resumed in paused:
                resumed.release()
                self._given_back.acquire()

    def _perform(self, task: Callable[[], None]) -> None:
        try:
            task()
        finally:
            self._given_back.release()
