"""Circuits, noise, templates, and the machinery that runs them on any backend."""

import ast
from importlib import import_module
from pathlib import Path
from typing import Any

# `__init__.pyi` lists the public names. Each is imported on first use, since torch takes seconds
# and the errors and hooks do not need it. We do without lazy-loader here, so that the engine runs
# on a GPU machine that has only torch, numba and pluggy.
_MODULES = {
    alias.name: f".{statement.module}"
    for statement in ast.parse(Path(__file__).with_suffix(".pyi").read_bytes()).body
    if isinstance(statement, ast.ImportFrom)
    for alias in statement.names
}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(_MODULES[name], __name__), name)
    return value


def __dir__() -> list[str]:
    return __all__
