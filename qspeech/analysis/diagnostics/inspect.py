"""Everything that `qspeech inspect` says of a run, a template or a circuit."""

from pathlib import Path
from typing import Any

from qspeech_core import BackendError, Circuit, Template, explain, get_template

from ...data.clips import Clip
from ...errors import InputError
from ...task.loading import opened
from ...task.models import circuits_of
from ...task.run import Run
from . import descriptors
from .saturation import saturation
from .structure import inactive_weights, logical_size, parameter_counts, routed_size

_CLIPS = 64


def _describe(circuit: Circuit, qpu: str | None) -> dict[str, Any]:
    small = circuit.n_qubits <= descriptors.MAX_QUBITS
    return {
        "drawing": circuit.draw(),
        "n_qubits": circuit.n_qubits,
        "n_weights": circuit.n_weights,
        **logical_size(circuit),
        "routed": None if qpu is None else routed_size(circuit, qpu),
        "inactive_weights": inactive_weights(circuit),
        "expressibility": descriptors.expressibility(circuit) if small else None,
        "entangling_capability": descriptors.entangling_capability(circuit) if small else None,
        "method": explain(circuit),
    }


def _sample(run: Run, data: str | Path | None) -> list[Clip]:
    try:
        return run.evaluation_clips(data, "validation", _CLIPS)
    except InputError:
        # Another corpus may have only test clips, and any will do to see what is clipped.
        return run.evaluation_clips(data, "test", _CLIPS)


def _of_run(run: Run, qpu: str | None, data: str | Path | None) -> dict[str, Any]:
    layers, config = circuits_of(run.model), run.config
    circuits = [
        _describe(circuit, qpu)
        | {"layers": {n: v.n_circuits for n, v in layers.items() if v.circuit == circuit}}
        for circuit in dict.fromkeys(vqc.circuit for vqc in layers.values())
    ]
    found: dict[str, Any] = {
        "circuits": circuits,
        "parameters": parameter_counts(run.model),
        "unit": run.unit,
    }
    with run.use("native"):
        found["evaluations"] = run.example_cost().evaluations
        corpus = run.description.corpus
        if data is not None or (corpus and Path(corpus).exists()):
            found["saturation"] = saturation(run.model, lambda: run.infer(_sample(run, data)))
    is_the_template = (
        layers
        and next(iter(layers.values())).circuit
        == get_template(config.template, config.n_qubits, config.depth).circuit
    )
    if layers and config.control is None and (is_the_template or run.source.source is None):
        found["gradient_variance"] = descriptors.plateau(config.template, config.depth)
    return found


def inspect(
    target: str | Path | Run | Template | Circuit,
    *,
    model: Any = None,
    n_qubits: int | None = None,
    depth: int | None = None,
    qpu: str | None = None,
    data: str | Path | None = None,
) -> dict[str, Any]:
    """Describe the circuits of a run, or a template or circuit alone.

    Args:
        target: A run or its folder, a template or its name, or a circuit.
        model: For a run's folder, as for `load`.
        n_qubits: For a template's name. The default is 4.
        depth: For a template's name. The default is 1.
        qpu: A device to route the circuits on.
        data: A corpus on which to count clipped features. By default, the run's own.
    """
    is_built = isinstance(target, Template | Circuit)
    is_run = isinstance(target, Run) or (isinstance(target, str | Path) and Path(target).is_dir())
    if (is_built or is_run) and (n_qubits, depth) != (None, None):
        raise InputError("n_qubits and depth size a template's name; this target has its own")
    if not is_run and (model, data) != (None, None):
        raise InputError("model and data are for a run, and this target is none")
    if isinstance(target, Template | Circuit):
        return {
            "circuits": [_describe(target if isinstance(target, Circuit) else target.circuit, qpu)]
        }
    if is_run:
        return _of_run(opened(target, model), qpu, data)
    n_qubits, depth = 4 if n_qubits is None else n_qubits, 1 if depth is None else depth
    try:
        template = get_template(str(target), n_qubits, depth)
    except BackendError as error:
        raise InputError(f"{target} is not a run folder, and is an {error}") from None
    return inspect(template, qpu=qpu) | {
        "gradient_variance": descriptors.plateau(str(target), depth)
    }
