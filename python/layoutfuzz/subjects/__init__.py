"""A file for each built-in subject, of that name. Its first line is what `list subjects` says."""

import importlib.util


def default() -> str:
    """The subject for the first framework that this interpreter has, or nothing."""
    subjects = {"torch": "torch-strided", "jax": "jax", "tensorflow": "tensorflow"}
    return next((name for module, name in subjects.items() if importlib.util.find_spec(module)), "")
