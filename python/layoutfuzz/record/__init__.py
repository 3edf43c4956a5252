"""Records what a user's program asks of PyTorch, for `layoutfuzz audit -- COMMAND`. Nothing here is loaded,
and nothing changes, in a process that does not import PyTorch."""

from __future__ import annotations

import sys

TYPE_CHECKING = False  # `typing` would slow the start of every interpreter
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType


class AfterImport:
    """A finder that leaves the finding to the others, and calls `action` once their module has run."""

    def __init__(self, name: str, action: Callable[[], None]) -> None:
        self.name = name
        self.action = action

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self.name:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_act(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name and self in sys.meta_path:
                sys.meta_path.remove(self)
                self.act()

        spec.loader.exec_module = execute_and_act  # type: ignore[method-assign]
        return spec

    def act(self) -> None:
        """The user's program goes on if the recorder does not fit their PyTorch, but the audit is no pass."""
        try:
            self.action()
        except Exception as error:
            from .journal import journal

            journal.note_gap(f"the recorder does not work with this {self.name}: {error!r}")


def after_import(name: str, action: Callable[[], None]) -> None:
    if name in sys.modules:
        AfterImport(name, action).act()
    else:
        sys.meta_path.insert(0, AfterImport(name, action))


def watch_imports() -> None:
    def record_calls() -> None:
        from . import calls

        calls.start()
        after_import("torch._dynamo", check_regions)

    def check_regions() -> None:
        from . import regions

        regions.start()

    after_import("torch", record_calls)
