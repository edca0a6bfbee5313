"""A run's settings, from a preset or an earlier run, a file and options."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from qspeech_core import get_device

from ..errors import InputError
from ..storage.fits import find_fit
from ..storage.folder import RunFolder
from ..storage.text import read_mapping
from ..task.config import BACKEND_OPTIONS, READING, Config
from ..task.hooks import get_task
from ..task.loading import model_of
from ..task.models import Model, find_model
from ..terminal.progress import note
from .on_backend import backend_digest, training_backend


class Settings(NamedTuple):
    """Attributes:
    unstored: The backend's options that no run records: objects, secrets and budgets.
    """

    config: Config
    source: Model
    unstored: Mapping[str, Any] = {}


def chosen_settings(file: str | Path | None, options: dict[str, Any]) -> dict[str, Any]:
    """A file's settings, overridden by the options."""
    values = ({} if file is None else read_mapping(Path(file))) | options
    return {key: str(v) if isinstance(v, Path) else v for key, v in values.items()}


def settings(task: str, data: str | Path, preset: str | None, chosen: dict[str, Any]) -> Settings:
    """With `init` and no preset, that run's settings stand in for the preset."""
    kind, chosen = get_task(task).run_type.config_type, dict(chosen)
    in_file, given = chosen.pop("preset", None), chosen.pop("model", None)
    unstored = _unstored(chosen)
    source = None if given is None else find_model(given)
    if source is not None:
        chosen["model"] = source.name
    # A user's class may have the name of one of our models, and must not get that model's preset.
    is_own = source is not None and source.source is not None
    name = str(preset or in_file or "default").lower()
    base = kind.preset(name, chosen | {"model": ""} if is_own else chosen)
    config = kind.checked(base | chosen)
    if config.init is not None and not (preset or in_file):
        folder = RunFolder(config.init)
        config = kind.checked(_inherited(folder, task, Path(data), chosen) | chosen)
        source = source or model_of(folder, folder.finished(), None)
    _check_all_count(config, chosen)
    if config.classical and (unused := _quantum_only(kind, chosen)):
        note(f"the classical twin has no circuits, so it records no {', '.join(unused)}")
    if config.classical:
        return Settings(config, source or find_model(config.model))
    return Settings(_for_backend(config, unstored), source or find_model(config.model), unstored)


def _check_all_count(config: Config, chosen: dict[str, Any]) -> None:
    for name, other in config.overruled().items():
        if name in chosen and config.changed([name]):
            value = getattr(config, other)
            raise InputError(f"the setting {name!r} means nothing with {other}={value}")


def _unstored(chosen: dict[str, Any]) -> dict[str, Any]:
    """Take the backend's own options out of the settings. A device's object leaves its name."""
    unstored = dict(chosen.pop("backend_options", None) or {})
    unstored |= {name: chosen.pop(name) for name in ("budget", "journal") if name in chosen}
    if named := unstored.keys() & {*BACKEND_OPTIONS, "seed"}:
        raise InputError(f"{min(named)} is a setting of the run, and not a backend's own option")
    if not isinstance(qpu := chosen.get("qpu"), str | None):
        unstored["qpu"], chosen["qpu"] = qpu, get_device(qpu).name or type(qpu).__name__
    if isinstance(chosen.get("fit"), int):
        chosen["fit"] = str(chosen["fit"])
    return unstored


def _for_backend(config: Config, unstored: Mapping[str, Any]) -> Config:
    """The config with its fit's file found, and with the digest of what it does not hold."""
    if config.fit is not None:
        if config.init is None:
            raise InputError("a fit is of one run's circuits, so it needs that run as --init")
        file = Path(find_fit(RunFolder(config.init), config.fit))
        config = config.model_copy(update={"fit": str(file.resolve())})
    has_more = unstored or str(config.qpu).lower().endswith(".json")
    more = backend_digest(training_backend(config, unstored), unstored) if has_more else None
    return config.model_copy(update={"backend_digest": more})


def _quantum_only(kind: type[Config], chosen: dict[str, Any]) -> list[str]:
    names = kind.only_quantum + BACKEND_OPTIONS
    defaults = {name: kind.model_fields[name].default for name in names}
    return [name for name in names if chosen.get(name, defaults[name]) != defaults[name]]


def _inherited(folder: RunFolder, task: str, data: Path, chosen: dict[str, Any]) -> dict[str, Any]:
    earlier = folder.finished()
    kind, theirs = (get_task(name).run_type.config_type for name in (task, earlier.task))
    if theirs.model_fields.keys() != kind.model_fields.keys():
        raise InputError(f"{folder.path} is a {earlier.task} run, not a {task} one")
    before = theirs.checked(earlier.config)
    if str(data.resolve()) != earlier.corpus:
        before = before.without([*READING, "fold"])
    # A fit is reused only when asked for, and then stands in for the whole backend.
    before = before.without(BACKEND_OPTIONS if chosen.get("fit") else ["fit", "backend_digest"])
    if before.classical and chosen.keys() & {*kind.only_quantum, *BACKEND_OPTIONS}:
        # Asking for qubits is asking for the quantum model, which starts from its twin's weights.
        before = before.without(["control"])
    return before.model_dump()
