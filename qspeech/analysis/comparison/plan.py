"""From a grid file to the runs that it asks for."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, get_args

from ...errors import InputError, check_names
from ...storage.text import read_mapping
from ...task.choosing import choose_backend
from ...task.config import BACKEND_OPTIONS, CONDITIONS, READING, Config, Control
from ...task.models import find_model
from ...training.settings import Settings, chosen_settings, settings

QUANTUM = "quantum"
CONTROLS: tuple[str, ...] = get_args(Control)
MAX_RUNS = 10_000
_ALL = "all"
_KEYS = ("preset", "seeds", "folds", "controls", "settings", "grid", "evaluate")


@dataclass
class Arm:
    """One model at one point of the grid, with its settings for each seed.

    Attributes:
        conditions: The backends on which it is evaluated. An empty one is exact and clean.
    """

    point: dict[str, Any]
    model: str
    seeds: list[Settings]
    conditions: list[dict[str, Any]]


@dataclass
class Plan:
    arms: list[Arm]
    seeds: list[int]
    folds: int | str | None


def _points(name: str, axes: Any) -> Iterator[dict[str, Any]]:
    """Every combination of a mapping's lists. A list of mappings is their grids in turn."""
    for grid in axes if isinstance(axes, list) else [axes or {}]:
        if not isinstance(grid, dict):
            raise InputError(f"`{name}` must map settings to lists of values, got {grid!r}")
        # The controls belong to each point. They are not an axis.
        lists = {k: v if isinstance(v, list) and k != "controls" else [v] for k, v in grid.items()}
        if not 0 < math.prod(map(len, lists.values())) <= MAX_RUNS:
            raise InputError(f"`{name}` must have from 1 to {MAX_RUNS:,} combinations")
        yield from (dict(zip(lists, values, strict=True)) for values in product(*lists.values()))


def _controls(names: str | Sequence[str] | None, config: Config) -> list[str]:
    """The controls and baselines that were asked for. `_ALL` stands for every one."""
    known = [*CONTROLS, *config.baselines()]
    if names == _ALL:
        return known
    given = [
        str(n).strip().lower()
        for n in (names.split(",") if isinstance(names, str) else names or ())
    ]
    chosen = [name for name in dict.fromkeys(given) if name not in ("", "none")]
    check_names("control", chosen, known)
    return chosen


def _seeds(seeds: Any) -> list[int]:
    if isinstance(seeds, int) and 0 < seeds <= MAX_RUNS:
        return list(range(seeds))
    if isinstance(seeds, list | tuple) and seeds and len(set(map(str, seeds))) == len(seeds):
        return list(seeds)
    raise InputError(f"seeds must be a count, or a list of different seeds; got {seeds!r}")


def _for_model(config: Config, model: str, seed: int) -> Config:
    """Settings that cannot matter to a control are reset, so that grid points share its runs."""
    kept = config.model_dump(
        exclude=set(BACKEND_OPTIONS if model in ("identity", "linear") else ())
    )
    changes = config.baselines().get(model, {"control": None if model == QUANTUM else model})
    return type(config).checked(kept | changes | {"seed": seed})


def plan(
    task: str,
    data: str | Path,
    grid: str | Path | None,
    preset: str | None,
    file: str | Path | None,
    seeds: int | Sequence[int] | None,
    folds: int | str | None,
    controls: str | Sequence[str] | None,
    options: dict[str, Any],
) -> Plan:
    """Every run's config, checked before any is trained."""
    spec = {} if grid is None else read_mapping(Path(grid))
    check_names("grid key", spec, _KEYS)
    if not isinstance(fixed := spec.get("settings") or {}, dict):
        raise InputError(f"`settings` must hold `key: value` lines, got {fixed!r}")
    chosen_seeds, arms = _seeds(spec.get("seeds", 3) if seeds is None else seeds), []
    conditions = list(_points("evaluate", spec.get("evaluate")))
    for condition in conditions:
        check_names("evaluation option", condition, CONDITIONS)
        choose_backend(**condition)
    shared = chosen_settings(file, options)
    if "model" in shared:
        shared["model"] = find_model(shared["model"])
    for point in _points("grid", spec.get("grid")):
        own = point.pop("controls", spec.get("controls", _ALL))
        values = fixed | shared | point
        if reserved := {"control", "seed", "fold"} & values.keys():
            raise InputError(
                f"a comparison sets {min(reserved)!r} itself; give `{min(reserved)}s` instead"
            )
        if varied := point.keys() & READING:
            raise InputError(f"every run reads the corpus in one way, so {min(varied)} cannot vary")
        config, source, unstored = settings(task, data, preset or spec.get("preset"), values)
        if "budget" in unstored:
            raise InputError("a comparison's runs cannot share a budget; train each on its own")
        # A model that is trained under noise is also shown under it, unless the user has chosen.
        trained_on = config.changed(CONDITIONS)
        under = [{}, trained_on] if trained_on and "evaluate" not in spec else conditions
        for model in (QUANTUM, *_controls(own if controls is None else controls, config)):
            more = unstored if model in (QUANTUM, "unentangled") else {}
            each = [
                Settings(_for_model(config, model, seed), source, more) for seed in chosen_seeds
            ]
            arms.append(Arm(point, model, each, under))
        if len(arms) * len(chosen_seeds) > MAX_RUNS:
            raise InputError(f"a comparison is limited to {MAX_RUNS:,} runs")
    return Plan(arms, chosen_seeds, spec.get("folds") if folds is None else folds)
