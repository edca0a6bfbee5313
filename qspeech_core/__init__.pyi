from ._errors import (
    BackendError,
    BudgetError,
    CircuitError,
    JobError,
    MissingExtraError,
    QSpeechError,
    RateLimitError,
    ReplayWarning,
    ServiceError,
    require_extra,
)
from ._ir.angles import Input, Parameter, Weight
from ._ir.circuit import Circuit, Encoding, Variational
from ._ir.gates import GATES, Gate, pauli_matrix
from ._ir.measurement import Measurement, PauliString
from ._ir.noise import Noise
from ._ir.operations import Channel, Operation, Unitary, compose_kraus, inverse, merge_fixed
from ._lowering.bases import Basis, assemble, measurement_bases
from ._lowering.decomposition import decompose
from ._lowering.device import Device
from ._lowering.program import Program, lower
from ._memory import MAX_STATE_BYTES, describe_bytes
from ._numbers import whole_number
from ._plugins.backend import Backend, get_backend, shared_backend
from ._plugins.executable import Executable, RemoteExecutable
from ._plugins.hooks import (
    get_device,
    get_template,
    register_backend,
    register_device,
    register_template,
)
from ._plugins.listing import BackendStatus, list_backends
from ._plugins.options import BackendOptions, Capabilities
from ._plugins.program_backend import ProgramBackend, ProgramExecutable, rows_in_memory
from ._plugins.registry import Extension, hookimpl, hookspec, registrations
from ._remote.experiment import Experiment
from ._remote.usage import Usage
from ._runtime.mitigation import apply_per_qubit, expand_readout
from ._runtime.runner import Runner, explain, run
from ._runtime.specialised import Specialised
from ._templates.template import Template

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
    "Experiment",
    "Extension",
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
    "RateLimitError",
    "RemoteExecutable",
    "ReplayWarning",
    "Runner",
    "ServiceError",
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
    "hookspec",
    "inverse",
    "list_backends",
    "lower",
    "measurement_bases",
    "merge_fixed",
    "pauli_matrix",
    "register_backend",
    "register_device",
    "register_template",
    "registrations",
    "require_extra",
    "rows_in_memory",
    "run",
    "shared_backend",
    "whole_number",
]
