"""From a grid file to the runs that it asks for."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, get_args

from ...errors import InputError
from ...storage.text import read_mapping
from ...task.config import Config, Control, check_names
from ...task.run import choose_backend
from ...training.train import settings

QUANTUM = "quantum"
CONTROLS: tuple[str, ...] = get_args(Control)
MAX_RUNS = 10_000
_KEYS = ("preset", "seeds", "controls", "settings", "grid", "evaluate")
_CONDITIONS = ("backend", "noise", "shots", "qpu", "mitigate", "surrogate")
_OF_BACKEND = ("backend", "noise", "shots", "qpu")


@dataclass
class Arm:
    """One model at one point of the grid, with its config for each seed."""

    point: dict[str, Any]
    model: str
    configs: list[Config]


@dataclass
class Plan:
    arms: list[Arm]
    conditions: list[dict[str, Any]]
    seeds: list[int]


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


def _controls(names: str | Sequence[str] | None) -> list[str]:
    given = [
        str(n).strip().lower()
        for n in (names.split(",") if isinstance(names, str) else names or ())
    ]
    chosen = [name for name in dict.fromkeys(given) if name not in ("", "none")]
    check_names("control", chosen, CONTROLS)
    return chosen


def _seeds(seeds: Any) -> list[int]:
    if isinstance(seeds, int) and 0 < seeds <= MAX_RUNS:
        return list(range(seeds))
    if isinstance(seeds, list | tuple) and seeds and len(set(map(str, seeds))) == len(seeds):
        return list(seeds)
    raise InputError(f"seeds must be a count, or a list of different seeds; got {seeds!r}")


def _for_model(config: Config, model: str, seed: int) -> Config:
    """Settings that cannot matter to a control are reset, so that grid points share its runs."""
    unused = {
        "identity": _OF_BACKEND,
        "linear": _OF_BACKEND,
        "classical": (*_OF_BACKEND, *config.only_quantum),
    }
    kept = config.model_dump(exclude=set(unused.get(model, ())))
    return type(config).checked(
        kept | {"control": None if model == QUANTUM else model, "seed": seed}
    )


def plan(
    task: str,
    grid: str | Path | None,
    preset: str | None,
    file: str | Path | None,
    seeds: int | Sequence[int] | None,
    controls: str | Sequence[str] | None,
    options: dict[str, Any],
) -> Plan:
    """Every run's config, checked before any is trained."""
    spec = {} if grid is None else read_mapping(Path(grid))
    check_names("grid key", spec, _KEYS)
    if not isinstance(fixed := spec.get("settings") or {}, dict):
        raise InputError(f"`settings` must hold `key: value` lines, got {fixed!r}")
    chosen_seeds, arms = _seeds(spec.get("seeds", 3) if seeds is None else seeds), []
    for point in _points("grid", spec.get("grid")):
        own = point.pop("controls", spec.get("controls", CONTROLS))
        values = fixed | Config.chosen(file, options) | point
        if reserved := {"control", "seed"} & values.keys():
            raise InputError(
                f"a comparison sets {min(reserved)!r} itself; give `{min(reserved)}s` instead"
            )
        config = settings(task, preset or spec.get("preset"), None, values)
        for model in (QUANTUM, *_controls(own if controls is None else controls)):
            arms.append(
                Arm(point, model, [_for_model(config, model, seed) for seed in chosen_seeds])
            )
        if len(arms) * len(chosen_seeds) > MAX_RUNS:
            raise InputError(f"a comparison is limited to {MAX_RUNS:,} runs")
    conditions = list(_points("evaluate", spec.get("evaluate")))
    for condition in conditions:
        check_names("evaluation option", condition, _CONDITIONS)
        choose_backend(**condition)
    return Plan(arms, conditions, chosen_seeds)
