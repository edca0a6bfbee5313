"""A digest of a model's code, by which an edit is noticed."""

import inspect
import sys
import sysconfig
from collections.abc import Iterator
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

from torch import nn

from ..storage.digests import digest

_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_PLAIN = (bool, int, float, complex, str, bytes, type(None), type(Ellipsis), range, slice)


def source_digest(factory: Any) -> str:
    """A digest of a class or function, and of the user's own code and constants that it reaches.

    It is taken from the compiled code. So it is of what runs, even in a notebook, and it ignores
    comments and the rest of the file, where a script may well change its epochs.
    """
    return digest(_Reader(_package(factory)).read(factory))


def _package(thing: Any) -> str:
    thing = thing.func if isinstance(thing, partial) else thing
    return str(getattr(thing, "__module__", None)).partition(".")[0]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


class _Reader:
    def __init__(self, package: str) -> None:
        self.package = package
        self.met: set[int] = set()

    def _is_the_users(self, module: str | None) -> bool:
        package = str(module).partition(".")[0]
        if package == self.package or package not in sys.modules:
            return True
        file = getattr(sys.modules[package], "__file__", None)
        is_ours = package in ("qspeech", "qspeech_core", "qspeech_layers", "qspeech_models")
        return package == "__main__" or bool(
            file and not is_ours and not file.startswith(_INSTALLED)
        )

    def read(self, value: Any) -> Any:
        """`value` as JSON. Whatever belongs to a library, or holds state, is only its name."""
        if isinstance(value, _PLAIN):
            return repr(value)
        if isinstance(value, tuple | list):
            return [self.read(item) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(str(self.read(item)) for item in value)
        if isinstance(value, dict):
            return self.read(list(value.items()))
        if isinstance(value, partial):
            return self.read([value.func, value.args, value.keywords])
        if isinstance(value, staticmethod | classmethod | property):
            return self.read(value.fget if isinstance(value, property) else value.__func__)
        if isinstance(value, CodeType):
            return [value.co_code.hex(), value.co_names, self.read(value.co_consts)]
        if not isinstance(value, type | FunctionType):
            return repr(value) if isinstance(value, nn.Module) else type(value).__name__
        # A library's decorator may wrap the user's function.
        value = inspect.unwrap(value)
        if id(value) in self.met or not self._is_the_users(value.__module__):
            return value.__name__
        self.met.add(id(value))
        return self._class(value) if isinstance(value, type) else self._function(value)

    def _class(self, kind: type) -> Any:
        members = {
            name: member
            for name, member in sorted(vars(kind).items())
            if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))
        }
        return self.read([kind.__bases__, members])

    def _function(self, function: FunctionType) -> Any:
        names = sorted(set(_names(function.__code__)))
        reached = [function.__globals__[name] for name in names if name in function.__globals__]
        for module in [each for each in reached if isinstance(each, ModuleType)]:
            if self._is_the_users(module.__name__):
                reached += [vars(module)[name] for name in names if name in vars(module)]
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        defaults = function.__defaults__, function.__kwdefaults__
        return self.read([function.__code__, defaults, enclosed, reached])
