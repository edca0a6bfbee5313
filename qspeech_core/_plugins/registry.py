"""Hooks, and the discovery of plugins through the `qspeech` entry-point group."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import pluggy

from .._errors import BackendError
from .._lowering.device import Device
from .._templates import families
from .._templates.template import Template

hookimpl = pluggy.HookimplMarker("qspeech")
_hookspec = pluggy.HookspecMarker("qspeech")

Factory = Callable[..., Any]
_KINDS = ("backend", "device", "template")


class Hooks:
    """What a plugin may implement. Each returns factories that import their SDK when called."""

    @_hookspec
    def qspeech_backends(self) -> Mapping[str, Factory]:  # type: ignore[empty-body]
        """Names and `factory(**options) -> Backend`; usually the class itself."""

    @_hookspec
    def qspeech_devices(self) -> Mapping[str, Factory]:  # type: ignore[empty-body]
        """Names or patterns such as "fake_*", and `factory(name) -> Device`."""

    @_hookspec
    def qspeech_templates(self) -> Mapping[str, Factory]:  # type: ignore[empty-body]
        """Names and `factory(n_qubits, depth) -> Template`."""


@dataclass
class Registry:
    """Who claims each name, and the error of each plugin that failed to load."""

    claims: dict[str, dict[str, dict[str, Factory]]] = field(
        default_factory=lambda: {kind: {} for kind in _KINDS}
    )
    broken: dict[str, str] = field(default_factory=dict)

    def claim(self, kind: str, name: str, owner: str, factory: Factory) -> None:
        self.claims[kind].setdefault(name, {})[owner] = factory

    def load(self, owner: str, load_plugin: Callable[[], object]) -> None:
        # One manager a plugin: in a shared one, a single failure would stop all the others.
        manager = pluggy.PluginManager("qspeech")
        manager.add_hookspecs(Hooks)
        try:
            manager.register(load_plugin())
            manager.check_pending()
            offers = [
                (kind, name, factory)
                for kind in _KINDS
                for factories in getattr(manager.hook, f"qspeech_{kind}s")()
                for name, factory in factories.items()
            ]
        except Exception as error:
            self.broken[owner] = f"{type(error).__name__}: {error}"
        else:
            for kind, name, factory in offers:
                self.claim(kind, name, owner, factory)


@cache
def registry() -> Registry:
    found = Registry()
    for name, factory in families.BUILT_IN.items():
        found.claim("template", name, "qspeech_core", factory)
    for entry in entry_points(group="qspeech"):
        found.load(entry.value, entry.load)
    return found


def lookup(kind: str, name: str) -> Factory:
    claims = registry().claims[kind]
    owners = {
        owner: factory
        for pattern, claimants in claims.items()
        if fnmatchcase(str(name), pattern)
        for owner, factory in claimants.items()
    }
    if not owners:
        broken = "".join(f". Plugin {p} failed to load: {e}" for p, e in registry().broken.items())
        known = ", ".join(sorted(claims))
        raise BackendError(f"unknown {kind} {name!r}; the known ones are {known}{broken}")
    if len(owners) > 1:
        raise BackendError(
            f"{kind} {name!r} is claimed by {' and '.join(owners)}; uninstall or rename one"
        )
    return next(iter(owners.values()))


def _register(kind: str, name: str, factory: Factory) -> None:
    # A notebook cell may run again, so a registration may replace an earlier one, but no plugin.
    owner = f"register_{kind}"
    if others := registry().claims[kind].get(name, {}).keys() - {owner}:
        raise BackendError(f"{kind} {name!r} is already claimed by {min(others)}")
    registry().claim(kind, name, owner, factory)


def register_backend(name: str, factory: Factory) -> None:
    """Add a backend to this process, as an installed plugin would."""
    _register("backend", name, factory)


def register_device(name: str, factory: Factory) -> None:
    """Add a calibrated device to this process, as an installed plugin would."""
    _register("device", name, factory)


def register_template(name: str, factory: Factory) -> None:
    """Add a template to this process, as an installed plugin would."""
    _register("template", name, factory)


def get_device(name: str) -> Device:
    """The calibrated device of this name, from its vendor's plugin."""
    return lookup("device", name)(name)


def get_template(name: str, n_qubits: int = 4, depth: int = 1) -> Template:
    """The named template at this size."""
    return lookup("template", name)(*families.checked_size(n_qubits, depth))
