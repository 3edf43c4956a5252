"""Starts the recorder in each interpreter of an audited command, and then runs the `sitecustomize` that this
one hides. Any Python may read this file, however old."""

import os
import sys


def start():
    # type: () -> None
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != here]
    if sys.version_info >= (3, 10):  # noqa: UP036
        sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.dirname(here))))
        try:
            __import__("layoutfuzz.record").record.watch_imports()
        finally:
            del sys.path[0]
    own = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        sys.modules["sitecustomize"] = own
        if "sitecustomize" not in str(error):
            raise


start()
