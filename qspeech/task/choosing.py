"""From what a user wrote to a backend."""

import inspect
from collections.abc import Iterable
from typing import Any

import numpy as np

from qspeech_core import Backend, Noise, get_backend

from ..errors import InputError
from ..storage.text import parse_assignments
from .importing import import_named


def choose_backend(backend: str | Backend | None = None, **options: Any) -> Backend:
    """`get_backend`, for options that may be unset and for noise given as text."""
    given = {name: value for name, value in options.items() if not _is_unset(value)}
    if isinstance(given.get("noise"), str):
        given["noise"] = Noise.parse(given["noise"])
    return get_backend(backend or "native", **given)


def _is_unset(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value.lower() == "none")


def reseed(backend: Backend, seed: Any) -> None:
    """Restart the backend's own samples. Unlike `seed=`, it is no error if a device draws them."""
    backend.rng.bit_generator.state = np.random.PCG64(seed).state


def _object(text: str, what: str) -> Any:
    found = import_named(text, what, "device")
    return found() if inspect.isclass(found) or inspect.isfunction(found) else found


def from_command_line(options: dict[str, Any]) -> dict[str, Any]:
    """Options with each `--option` among them, and with the objects that they name imported."""
    options = dict(options)
    assignments: Iterable[str] = options.pop("option", ())
    for name, value in parse_assignments(assignments, "--option").items():
        if name in options:
            raise InputError(f"{name} is given twice")
        # A value such as an address may hold a colon, so only a file is taken for code.
        options[name] = (
            _object(value, name) if isinstance(value, str) and ".py:" in value else value
        )
    qpu = options.get("qpu")
    if isinstance(qpu, str) and (":" in qpu or qpu.endswith(".py")) and not qpu.endswith(".json"):
        options["qpu"] = _object(qpu, "device")
    return options
