"""What a Python array library implements to become a subject."""

from __future__ import annotations

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from layoutfuzz.steps import Array, Step

__all__ = ["Adapter", "Array", "Offer", "Refused", "Report", "Step", "require"]


class Refused(Exception):
    """The library has no call that means what a step means. Such steps are not generated."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Refused(otherwise)


@dataclass(frozen=True)
class Offer:
    """What a subject can do, in the words of the C++ `Offer`. By default: whole row-major f32 arrays."""

    operators: Sequence[str]
    dtypes: Sequence[str] = ("f32",)
    mixed_types: bool = False
    least_rank: int = 0
    most_rank: int = 12
    empty_arrays: bool = True
    broadcasting: bool = True
    layouts: Sequence[str] = ()
    views: Sequence[str] = ()
    aliasing: str = "shared"
    reuse: bool = False
    requests: Sequence[str] = ()
    overlap: str = "none"
    extensions: Sequence[str] = ()
    graph_percent: int = 35
    spellings: Sequence[str] = ()
    lesser_compilations: Sequence[str] = ()
    cost: float = 1
    kernel_identifies_bug: bool = False


@dataclass(frozen=True)
class Report:
    """The parts of a bug report."""

    title: str
    summary: str
    script: str
    """In a fence."""
    release: str
    system: str

    @property
    def description(self) -> str:
        return f"{self.summary}\n\n{self.script}"

    @property
    def versions(self) -> str:
        return f"{self.release}\n\n{self.system}"


class Adapter(ABC):
    """Prints each step of one program as Python source. The harness runs that, and a reproducer shows it.

    Printing must work without the library, so only `load`, `release` and `export` may touch that.
    """

    library: str
    """The module that has to be there."""
    offer: Offer
    builds_on: Sequence[str] = ()
    """The subjects whose known bugs this one has too."""
    programs_at_once = 1
    """So many generated programs run by turns, to share their compilations."""
    slow_packages: Sequence[str] = ()
    """One of those programs is given up, as a counted skip, if it spends too long in these."""
    has_guard_pages = False
    """The library allocates through c10, so its memory can be put between guard pages."""

    kernel = ""
    """`source` may set this to what it calls, for findings and reports to name."""

    @abstractmethod
    def prelude(self, isa: str, threads: int) -> str:
        """The imports, and what sets those conditions. `isa` is a cap for oneDNN, or empty."""

    @abstractmethod
    def array(self, step: Step, values: str) -> str:
        """The source of an `array` step. `values` is an expression for a flat, row-major sequence."""

    @abstractmethod
    def source(self, step: Step) -> str:
        """The source of a view or an operator, which binds each new result's name. May raise `Refused`."""

    def drop(self, array: Array) -> str:
        return f"del {array}"

    def expression(self, name: str) -> str:
        """For the array of that name, in a form that can be indexed."""
        return name

    def storage(self, name: str) -> str | None:
        """An expression for an integer that the views of one storage share, if the library can tell."""
        return None

    def export(self, value: Any) -> Any:
        """An array as NumPy's, of the same type. The bits of bf16 may come as int16."""
        return value

    def message(self, error: BaseException) -> str:
        """What an error says, with its cause first."""
        return str(error)

    def refusal(self, error: Exception) -> str | None:
        """The reason, if that is the library's documented way to turn a step down. Else it is a finding."""
        return None

    def compiler_refusal(self, error: Exception) -> str | None:
        """The same for a graph that fails only if it is compiled."""
        return None

    def load(self) -> None:
        """Imports the library, in the process that all others are forks of. It must start no thread."""
        importlib.import_module(self.library)

    def release(self) -> str:
        return f"{self.library}-{importlib.import_module(self.library).__version__.split('+')[0]}"

    def issue(self, report: Report) -> str:
        """In Markdown, under the headings that the library's maintainers ask for."""
        return f"# {report.title}\n\n{report.description}\n\n### Versions\n\n{report.versions}\n"

    def compile_together(self, pause: Callable[[], None]) -> Callable[[], None]:
        """For `programs_at_once`: makes code that needs compiling `pause`, and gives what compiles it all."""
        raise NotImplementedError

    def finish(self) -> None:  # noqa: B027
        """Forgets what the library has kept of the program."""
