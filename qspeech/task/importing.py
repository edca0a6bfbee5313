"""Something of the user's own, named on the command line as FILE.py:NAME or MODULE:NAME."""

import sys
import uuid
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from ..errors import InputError
from ..storage.text import read_text


def import_named(text: str, what: str, example: str) -> Any:
    """Never call this with text that came from a run folder."""
    place, _, name = text.rpartition(":")
    if text.endswith(".py"):
        raise InputError(f"name the {what} too, as in {text}:{example}")
    if not place.endswith(".py"):
        try:
            return resolve_name(text)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"cannot import the {what} {text!r}: {error}") from None
    path = Path(place).absolute()
    code, module = compile(read_text(path), path, "exec"), ModuleType(f"model_{uuid.uuid4().hex}")
    module.__file__ = str(path)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    # Only while it runs: a worker process cannot import it, so its classes must travel by value.
    sys.modules[module.__name__] = module
    try:
        exec(code, vars(module))
    finally:
        del sys.modules[module.__name__]
    if not hasattr(module, name):
        raise InputError(f"{place} defines no {name!r}")
    return getattr(module, name)
