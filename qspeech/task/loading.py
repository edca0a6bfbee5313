"""Opening a run folder. No code that came with it is ever run."""

import copy
from pathlib import Path
from typing import Any

import torch

from qspeech_core import Backend
from qspeech_layers import set_backend

from ..errors import InputError
from ..storage.folder import Description, RunFolder, load_weights
from ..terminal.progress import note
from .choosing import from_command_line
from .hooks import MODELS, get_task
from .models import Model, find_model, installed_model
from .run import Run

_PROBED_OUTPUTS = 64
_PROBE_TOLERANCE = 2e-3


def model_of(folder: RunFolder, description: Description, given: Any) -> Model:
    """The model that was handed in, or else the installed one that the run names."""
    kind = get_task(description.task).run_type.config_type
    name = kind.checked(description.config).model
    if description.source is None:
        ours = installed_model(name)
        if given is not None and find_model(given).factory is not ours.factory:
            raise InputError(f"{folder.path} was trained with {name}, so it takes no other model")
        return ours
    if given is not None:
        return find_model(given)
    if name not in MODELS.names():
        raise InputError(
            f"{folder.path} was trained with the model {name}, and a run never brings code with "
            f"it. Hand the model in, with --model FILE.py:{name} or model=, or install it "
            "as a plugin"
        )
    return installed_model(name)


def probe(run: Run) -> list[float]:
    """The model's first outputs for a fixed input, on the CPU and with exact circuits."""
    model, generator = copy.deepcopy(run.model).cpu().eval(), torch.Generator().manual_seed(0)
    arguments = [
        0.1 * torch.randn(part.shape, generator=generator) if part.is_floating_point() else part
        for part in run.example()
    ]
    with set_backend(model, "native"), torch.no_grad(), torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        outputs = model(*arguments)
    first = outputs if isinstance(outputs, torch.Tensor) else outputs[0]
    return first.flatten()[:_PROBED_OUTPUTS].nan_to_num().tolist()


def _check_same_function(run: Run) -> None:
    """Edited code is welcome as long as it computes what the weights were trained for."""
    stored = run.description
    if stored.probe is None or run.source.source == stored.source:
        return
    expected, found = torch.tensor(stored.probe), torch.tensor(probe(run))
    limit = _PROBE_TOLERANCE * expected.abs().max()
    if found.shape != expected.shape or (found - expected).abs().max() > limit:
        raise InputError(
            f"{run.source.name} has been edited since {run.folder.path} was trained, and gives "
            "other outputs with its weights; hand in the code as it was"
        )


def load(
    path: str | Path, backend: str | Backend | None = None, *, model: Any = None, **options: Any
) -> Run:
    """Open a run folder. No code from it is run.

    Args:
        path: The folder.
        backend: A backend or its name. By default, exact `native`.
        model: For a run of your own model that is not installed as a plugin: as for `train`.
        **options: The options of `get_backend`.
    """
    folder = RunFolder(path)
    description = folder.finished()
    kind, source = get_task(description.task).run_type, model_of(folder, description, model)
    if missing := set(kind.needed_facts) - description.facts.keys():
        raise InputError(f"{folder.config} is damaged: it has no {min(missing)!r}")
    try:
        # Opening a run must not move the caller's random stream.
        with torch.random.fork_rng([]):
            run = kind(folder, description, source)
    except (KeyError, TypeError) as error:
        if source.source is not None:
            raise
        raise InputError(f"{folder.config} is damaged: {error!r}") from None
    load_weights(run.model, folder.weights)
    _check_same_function(run)
    run.use(backend, **options)
    return run


def opened(target: str | Path | Run, model: Any) -> Run:
    """A run, or the one in a folder."""
    if not isinstance(target, Run):
        return load(target, model=model)
    if model is not None:
        raise InputError("a run that is already open has its model; give model= with a folder")
    return target


def load_for_command(path: Path, model: str | None, execution: dict[str, Any]) -> Run:
    """A run on its backend, and on a GPU if there is one."""
    run = load(path, model=model, **from_command_line(execution))
    if execution and run.backend is None:
        note("this model has no circuits, so the backend's options change nothing")
    run.model.to("cuda" if torch.cuda.is_available() else "cpu")
    return run
