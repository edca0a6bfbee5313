"""Training and evaluating each run of a comparison, one after another or side by side."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from qspeech_core import registrations

from ...data.clips import Clip
from ...errors import InputError
from ...storage.atomic import write_json
from ...storage.digests import digest, file_digest
from ...storage.folder import RunFolder, read_json
from ...task.choosing import reseed
from ...task.config import CONDITIONS
from ...task.models import circuits_of
from ...task.run import Run
from ...terminal.progress import note
from ...training import claim
from ...training.hardware import Hardware
from ...training.settings import Settings
from ...training.train import fit
from ..diagnostics.structure import parameter_counts
from ..reports.exhibits import store_exhibit


def condition_name(condition: dict[str, Any]) -> str:
    return json.dumps(condition, sort_keys=True)


@dataclass
class Trial:
    """One run, and what came of it.

    Attributes:
        conditions: The backends to evaluate it on, by `condition_name`.
        is_shown: Whether the report has its picture.
        results: For each condition, what `evaluate` gives, with a row of "outcomes" for each clip.
    """

    name: str
    settings: Settings
    conditions: dict[str, dict[str, Any]] = field(default_factory=dict)
    failure: str | None = None
    is_shown: bool = False
    results: dict[str, dict[str, Any]] = field(default_factory=dict)
    clips: list[tuple[str, str | None]] = field(default_factory=list)
    split_by: str = "unknown"
    parameters: dict[str, int] = field(default_factory=dict)
    seconds: float = 0.0
    drawing: str = ""


class Trials:
    """The runs in one folder. Arms that ask for the same run share it."""

    def __init__(self, task: str, data: Path, home: Path) -> None:
        self.task, self.data, self.home = task, data, home
        self.by_identity: dict[str, Trial] = {}
        # A run is known by its settings and not by its name, which another release may have made.
        self._names = {}
        for config in sorted(home.glob("*/config.json")):
            with suppress(InputError):
                stored = claim.stored_identity(RunFolder(config.parent).describe())
                self._names[digest(stored)] = config.parent.name

    def add(self, model: str, settings: Settings, conditions: Sequence[dict[str, Any]]) -> Trial:
        key = digest(claim.identity(self.task, settings.config, settings.source.source))
        name = self._names.get(key, f"{model}-seed{settings.config.seed}-{key[:8]}")
        trial = self.by_identity.setdefault(key, Trial(name, settings))
        trial.conditions |= {condition_name(condition): condition for condition in conditions}
        return trial

    def carry_out(
        self, split: str, limit: int | None, hardware: Hardware | None, jobs: int
    ) -> None:
        trials = list(self.by_identity.values())
        carry_out = partial(_carry_out, self.task, self.data, self.home, split, limit, hardware)
        # One share for each process. Between two tasks, joblib replaces a process that has grown
        # by 300 MB, and the new one would import torch again.
        shares = [trials[first::jobs] for first in range(min(jobs, len(trials)))]
        registered = registrations() if len(shares) > 1 else []
        calls = (joblib.delayed(_in_turn)(share, carry_out, registered) for share in shares)
        results = joblib.Parallel(len(shares), batch_size=1)(calls)
        for trial, done in zip(chain(*shares), chain(*results), strict=True):
            vars(trial).update(done)


def _in_turn(
    trials: list[Trial], carry_out: Callable[[Trial], dict[str, Any]], registered: list[Any]
) -> list[dict[str, Any]]:
    for extension, name, offer in registered:
        extension.register(name, offer)
    return [carry_out(trial) for trial in trials]


def _carry_out(
    task: str,
    data: Path,
    home: Path,
    split: str,
    limit: int | None,
    hardware: Hardware | None,
    trial: Trial,
) -> dict[str, Any]:
    note(f"run {trial.name}")
    try:
        run = fit(task, data, home / trial.name, trial.settings, True, False, hardware)
        config = trial.settings.config
        if config.control is None and run.backend is None:
            raise InputError(f"{config.model} has no quantum layer, so it has no controls either")
        clips = run.evaluation_clips(
            data, split, limit, columns=config.columns, pattern=config.pattern
        )
        if trial.is_shown:
            store_exhibit(run, clips)
        return {
            "results": {
                name: _result(run, clips, split, condition, trial.settings)
                for name, condition in trial.conditions.items()
            },
            "clips": [(clip.name, clip.speaker) for clip in clips],
            "split_by": run.split_basis(clips, split),
            "parameters": parameter_counts(run.model),
            "seconds": sum(epoch["seconds"] for epoch in run.folder.history()),
            "drawing": next((vqc.circuit.draw() for vqc in circuits_of(run.model).values()), ""),
        }
    except Exception as error:
        note(f"run {trial.name} failed: {error}")
        return {"failure": f"{type(error).__name__}: {error}"}


def _result(
    run: Run, clips: list[Clip], split: str, condition: dict[str, Any], trained: Settings
) -> dict[str, Any]:
    options = condition if run.backend else {}
    heard = [(clip.digest, clip.label) for clip in clips]
    files = (Path(str(value)) for value in options.values() if str(value).endswith(".json"))
    key = [run.description.weights, options, heard, *map(file_digest, files)]
    stored = run.folder.evaluations / f"{digest(key)}.json"
    if not stored.exists():
        is_as_trained = options and options == trained.config.changed(CONDITIONS)
        with run.use(**options | dict(trained.unstored if is_as_trained else {})):
            if run.backend is not None:
                reseed(run.backend, run.config.seed)
            result, outcomes = run.evaluated(clips, split)
        write_json(stored, result | {"outcomes": np.asarray(outcomes).tolist()})
    found = read_json(stored)
    return found | {"outcomes": np.array(found["outcomes"])}
