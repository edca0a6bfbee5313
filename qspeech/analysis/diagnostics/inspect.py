"""Everything that `qspeech inspect` says of a run, a template or a circuit."""

from pathlib import Path
from typing import Any

from qspeech_core import BackendError, Circuit, Template, explain, get_template

from ...errors import InputError
from ...task.run import Run, load
from . import descriptors
from .saturation import saturation
from .structure import circuits_of, inactive_weights, parameter_counts, routed_size, size

_CLIPS = 64


def _describe(circuit: Circuit, qpu: str | None) -> dict[str, Any]:
    small = circuit.n_qubits <= descriptors.MAX_QUBITS
    return {
        "drawing": circuit.draw(),
        "n_qubits": circuit.n_qubits,
        "n_weights": circuit.n_weights,
        **size(circuit.gates),
        "routed": None if qpu is None else routed_size(circuit, qpu),
        "inactive_weights": inactive_weights(circuit),
        "expressibility": descriptors.expressibility(circuit) if small else None,
        "entangling_capability": descriptors.entangling_capability(circuit) if small else None,
        "method": explain(circuit),
    }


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
            found["saturation"] = saturation(
                run.model, lambda: run.infer(run.evaluation_clips(data, "validation", _CLIPS))
            )
    if layers and config.control is None:
        found["gradient_variance"] = descriptors.plateau(config.template, config.depth)
    return found


def inspect(
    target: str | Path | Run | Template | Circuit,
    *,
    n_qubits: int = 4,
    depth: int = 1,
    qpu: str | None = None,
    data: str | Path | None = None,
) -> dict[str, Any]:
    """Describe the circuits of a run, or a template or circuit alone.

    Args:
        target: A run or its folder, a template or its name, or a circuit.
        n_qubits: For a template's name.
        depth: For a template's name.
        qpu: A device to route the circuits on.
        data: A corpus on which to count clipped features. By default, the run's own.
    """
    if isinstance(target, Template | Circuit):
        return {
            "circuits": [_describe(target if isinstance(target, Circuit) else target.circuit, qpu)]
        }
    if isinstance(target, Run):
        return _of_run(target, qpu, data)
    if Path(target).is_dir():
        return _of_run(load(target), qpu, data)
    try:
        template = get_template(str(target), n_qubits, depth)
    except BackendError as error:
        raise InputError(f"{target} is not a run folder, and is an {error}") from None
    return inspect(template, qpu=qpu) | {
        "gradient_variance": descriptors.plateau(str(target), depth)
    }
