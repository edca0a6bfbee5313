"""The discovery of plugins, through the `qspeech` entry-point group."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

import pluggy

from .._errors import BackendError, QSpeechError

hookimpl = pluggy.HookimplMarker("qspeech")
hookspec = pluggy.HookspecMarker("qspeech")

Factory = Callable[..., Any]
_BY_HAND = "this process"


@dataclass
class Registry:
    """For each hook, who claims each name; and the error of each plugin that failed to load."""

    claims: dict[str, dict[str, dict[str, Any]]] = field(default_factory=lambda: defaultdict(dict))
    broken: dict[str, str] = field(default_factory=dict)
    shared: dict[tuple[str, str], Any] = field(default_factory=dict)

    def claim(self, hook: str, name: str, owner: str, offer: Any) -> None:
        self.claims[hook].setdefault(name, {})[owner] = offer
        self.shared.clear()

    def load(self, owner: str, load_plugin: Callable[[], object], declared: list[Any]) -> None:
        # One manager a plugin: in a shared one, a single failure would stop all the others.
        manager = pluggy.PluginManager("qspeech")
        for specifications in declared:
            manager.add_hookspecs(specifications)
        try:
            manager.register(load_plugin())
            manager.check_pending()
            offers = [
                (hook, name, offer)
                for hook, caller in vars(manager.hook).items()
                for answer in caller()
                for name, offer in answer.items()
            ]
        except Exception as error:
            self.broken[owner] = f"{type(error).__name__}: {error}"
        else:
            for hook, name, offer in offers:
                self.claim(hook, name, owner, offer)


@cache
def registry() -> Registry:
    # Hooks are declared through entry points too, so the core need not know the application's.
    declared = [entry.load() for entry in entry_points(group="qspeech.hooks")]
    found = Registry()
    for entry in entry_points(group="qspeech"):
        found.load(entry.value, entry.load, declared)
    return found


@dataclass(frozen=True)
class Extension:
    """The named things that plugins offer through one hook.

    A plugin may offer "module:name" in place of the thing, which is then imported at its first use.

    Attributes:
        hook: The hook's name, such as "qspeech_backends".
        kind: One of those things, in a word.
        error: What to raise for a name that is unknown, or is claimed twice.
    """

    hook: str
    kind: str
    error: type[QSpeechError] = BackendError

    def names(self) -> list[str]:
        return sorted(registry().claims[self.hook])

    def offers(self) -> dict[str, Any]:
        """Everything on offer, apart from names that two plugins claim."""
        claims = registry().claims[self.hook]
        return {name: self.lookup(name) for name in self.names() if len(claims[name]) == 1}

    def lookup(self, name: str) -> Any:
        owners = {
            owner: offer
            for pattern, claimants in registry().claims[self.hook].items()
            if fnmatchcase(str(name), pattern)
            for owner, offer in claimants.items()
        }
        if not owners:
            failures = registry().broken.items()
            broken = "".join(f". Plugin {p} failed to load: {e}" for p, e in failures)
            known = ", ".join(self.names())
            raise self.error(f"unknown {self.kind} {name!r}; the known ones are {known}{broken}")
        if len(owners) > 1:
            raise self.error(
                f"{self.kind} {name!r} is claimed by {' and '.join(owners)}; "
                "uninstall or rename one"
            )
        (offer,) = owners.values()
        return resolve_name(offer) if isinstance(offer, str) else offer

    def shared(self, name: str) -> Any:
        """What the factory of this name gives with no arguments, until anything is registered."""
        made, key = registry().shared, (self.hook, name)
        if key not in made:
            made[key] = self.lookup(name)()
        return made[key]

    def register(self, name: str, offer: Any) -> None:
        """Add to this process what an installed plugin would."""
        # A notebook cell may run again, so this may replace an earlier registration, but no plugin.
        if others := registry().claims[self.hook].get(name, {}).keys() - {_BY_HAND}:
            raise self.error(f"{self.kind} {name!r} is already claimed by {min(others)}")
        registry().claim(self.hook, name, _BY_HAND, offer)


def registrations() -> list[tuple[Extension, str, Any]]:
    """What has been registered in this process, so that a worker process can do the same."""
    return [
        (Extension(hook, hook), name, owners[_BY_HAND])
        for hook, claims in registry().claims.items()
        for name, owners in claims.items()
        if _BY_HAND in owners
    ]
