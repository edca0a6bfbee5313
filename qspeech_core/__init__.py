"""Circuits, noise, templates, and the machinery that runs them on any backend."""

from ._angles import Input, Parameter, Weight, whole_number
from ._backend import Backend, BackendOptions, Capabilities, ProgramBackend, get_backend
from ._bases import Basis, assemble, measurement_bases
from ._circuit import Circuit, Encoding, Gate, Variational
from ._decompose import decompose
from ._errors import (
    BackendError,
    BudgetError,
    CircuitError,
    JobError,
    MissingExtraError,
    QSpeechError,
    require_extra,
)
from ._executable import (
    MAX_STATE_BYTES,
    Executable,
    ProgramExecutable,
    RemoteExecutable,
    describe_bytes,
    rows_in_memory,
)
from ._gates import GATES, pauli_matrix
from ._listing import BackendStatus, list_backends
from ._measurement import Measurement, PauliString
from ._meter import Usage
from ._mitigation import apply_per_qubit, expand_readout
from ._noise import Noise
from ._operations import Channel, Operation, Unitary, compose_kraus, inverse, merge_fixed
from ._plugins import (
    get_device,
    get_template,
    hookimpl,
    register_backend,
    register_device,
    register_template,
)
from ._program import Device, Program, lower
from ._run import Runner, explain, run, shared_backend
from ._specialised import Specialised
from ._templates import Template

__all__ = [
    "GATES",
    "MAX_STATE_BYTES",
    "Backend",
    "BackendError",
    "BackendOptions",
    "BackendStatus",
    "Basis",
    "BudgetError",
    "Capabilities",
    "Channel",
    "Circuit",
    "CircuitError",
    "Device",
    "Encoding",
    "Executable",
    "Gate",
    "Input",
    "JobError",
    "Measurement",
    "MissingExtraError",
    "Noise",
    "Operation",
    "Parameter",
    "PauliString",
    "Program",
    "ProgramBackend",
    "ProgramExecutable",
    "QSpeechError",
    "RemoteExecutable",
    "Runner",
    "Specialised",
    "Template",
    "Unitary",
    "Usage",
    "Variational",
    "Weight",
    "apply_per_qubit",
    "assemble",
    "compose_kraus",
    "decompose",
    "describe_bytes",
    "expand_readout",
    "explain",
    "get_backend",
    "get_device",
    "get_template",
    "hookimpl",
    "inverse",
    "list_backends",
    "lower",
    "measurement_bases",
    "merge_fixed",
    "pauli_matrix",
    "register_backend",
    "register_device",
    "register_template",
    "require_extra",
    "rows_in_memory",
    "run",
    "shared_backend",
    "whole_number",
]
