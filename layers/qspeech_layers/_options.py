"""The keywords that every quantum layer takes."""

from dataclasses import dataclass
from typing import Any, Literal, TypedDict, get_args

from qspeech_core import (
    Backend,
    Circuit,
    CircuitError,
    Template,
    get_backend,
    get_template,
    whole_number,
)

Projection = Literal["linear", "interpolate", "none"]
Control = Literal["identity", "linear", "unentangled"]
MAX_CIRCUITS = 4096


class QuantumOptions(TypedDict, total=False):
    """The keywords of every layer, beside those of its `torch.nn` twin.

    Attributes:
        n_qubits: Qubits in each circuit. Default 4.
        depth: Variational layers in each circuit. Default 1.
        n_circuits: Independent circuits side by side in each block. Default 1.
        template: A template's name, a `Template` or a `Circuit`. Default "low_qubit".
        projection: "linear" (default), or "interpolate" for fixed maps into and out of the
            circuits. Convolutions also take "none".
        clip: The bound on features before an angle template's arctan. Default 3. None is no bound.
        control: What stands in for the circuit in a baseline: "identity", "linear" or
            "unentangled". Default None.
        backend: A backend or its name. Default "native".
    """

    n_qubits: int
    depth: int
    n_circuits: int
    template: str | Template | Circuit
    projection: Projection
    clip: float | None
    control: Control | None
    backend: str | Backend


@dataclass(frozen=True)
class Settings:
    """`QuantumOptions`, checked and with the defaults filled in."""

    template: Template
    n_circuits: int
    projection: Projection
    clip: float | None
    control: Control | None
    backend: str | Backend


def with_one_backend(options: QuantumOptions) -> QuantumOptions:
    """The options with their backend made, so that all the layers that get them share it.

    A name gives each layer a backend of its own, and so its own count and dry run.
    """
    _check_names(options)
    return options | {"backend": get_backend(options.get("backend", "native"))}


def _choice(name: str, value: Any, choices: tuple[Any, ...]) -> Any:
    if value not in choices:
        raise CircuitError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")
    return value


def _template(options: QuantumOptions) -> Template:
    template = options.get("template", "low_qubit")
    if isinstance(template, str):
        return get_template(template, options.get("n_qubits", 4), options.get("depth", 1))
    if isinstance(template, Circuit):
        template = Template(template, template.n_inputs)
    if not isinstance(template, Template):
        raise CircuitError(
            f"template must be a name, a Template or a Circuit, got {type(template).__name__}; "
            "import_circuit takes another library's circuit"
        )
    n_qubits = template.circuit.n_qubits
    if options.get("n_qubits", n_qubits) != n_qubits or options.get("depth", 1) != 1:
        raise CircuitError(
            f"this Template is already built, with {n_qubits} qubits, so n_qubits and depth cannot "
            "size it; pass its factory to register_template and give the name instead"
        )
    return template


def _check_names(options: QuantumOptions) -> None:
    known = QuantumOptions.__annotations__
    if unknown := options.keys() - known.keys():
        raise TypeError(
            f"unknown option {min(unknown)!r}; the quantum options are {', '.join(known)}"
        )


def resolve(options: QuantumOptions) -> Settings:
    _check_names(options)
    clip = options.get("clip", 3.0)
    if clip is not None and not (isinstance(clip, int | float) and clip > 0):
        raise CircuitError(f"clip must be a positive number or None, got {clip!r}")
    return Settings(
        _template(options),
        whole_number("n_circuits", options.get("n_circuits", 1), 1, MAX_CIRCUITS),
        _choice("projection", options.get("projection", "linear"), get_args(Projection)),
        clip,
        _choice("control", options.get("control"), (None, *get_args(Control))),
        with_one_backend(options)["backend"],
    )
