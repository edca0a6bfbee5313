from ._constants import Constant, is_traced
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
from ._fitting.fit import Fit
from ._importing.entry import import_circuit, import_source, importer_name
from ._importing.from_sympy import angle_from_sympy
from ._importing.imported import Imported, LayerForm, assign_roles
from ._ir.angles import Expression, Input, Parameter, Weight
from ._ir.circuit import Circuit
from ._ir.formula import Notation
from ._ir.gate_spec import GateSpec
from ._ir.gate_table import BASIC_GATES, GATES
from ._ir.gates import Amplitudes, Gate, MatrixGate
from ._ir.measurement import Measurement, PauliString
from ._ir.noise import Noise
from ._ir.operations import Channel, Operation, Unitary, compose_kraus, inverse, merge_fixed
from ._ir.paulis import pauli_matrix, pauli_sum
from ._ir.stages import Encoding, Variational
from ._lowering.bases import Basis, assemble, in_order, measurement_bases
from ._lowering.calibrated import CalibratedDevice
from ._lowering.calibration import Calibration, GateCalibration, QubitCalibration
from ._lowering.decomposition import controlled, decompose, pauli_rotation
from ._lowering.device import Device, Region, Route
from ._lowering.parities import as_parities, from_parities
from ._lowering.patches import best_patches, qubits_for
from ._lowering.plain import PlainCircuit
from ._lowering.program import Program, angle_values, lower
from ._memory import MAX_STATE_BYTES, describe_bytes
from ._numbers import whole_number
from ._plugins.backend import Backend, get_backend, shared_backend
from ._plugins.devices import get_device
from ._plugins.executable import ArrayCircuit, Executable, RemoteExecutable
from ._plugins.hooks import (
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
from ._remote.usage import Usage, describe_seconds
from ._runtime.estimate import Estimate, describe_options
from ._runtime.fitting import fit_surrogate
from ._runtime.mitigation import apply_per_qubit, expand_readout
from ._runtime.runner import Runner, explain, run
from ._runtime.specialised import Specialised
from ._second_order import differentiable_gradients
from ._templates.template import Template

__all__ = [
    "BASIC_GATES",
    "GATES",
    "MAX_STATE_BYTES",
    "Amplitudes",
    "ArrayCircuit",
    "Backend",
    "BackendError",
    "BackendOptions",
    "BackendStatus",
    "Basis",
    "BudgetError",
    "CalibratedDevice",
    "Calibration",
    "Capabilities",
    "Channel",
    "Circuit",
    "CircuitError",
    "Constant",
    "Device",
    "Encoding",
    "Estimate",
    "Executable",
    "Experiment",
    "Expression",
    "Extension",
    "Fit",
    "Gate",
    "GateCalibration",
    "GateSpec",
    "Imported",
    "Input",
    "JobError",
    "LayerForm",
    "MatrixGate",
    "Measurement",
    "MissingExtraError",
    "Noise",
    "Notation",
    "Operation",
    "Parameter",
    "PauliString",
    "PlainCircuit",
    "Program",
    "ProgramBackend",
    "ProgramExecutable",
    "QSpeechError",
    "QubitCalibration",
    "RateLimitError",
    "Region",
    "RemoteExecutable",
    "ReplayWarning",
    "Route",
    "Runner",
    "ServiceError",
    "Specialised",
    "Template",
    "Unitary",
    "Usage",
    "Variational",
    "Weight",
    "angle_from_sympy",
    "angle_values",
    "apply_per_qubit",
    "as_parities",
    "assemble",
    "assign_roles",
    "best_patches",
    "compose_kraus",
    "controlled",
    "decompose",
    "describe_bytes",
    "describe_options",
    "describe_seconds",
    "differentiable_gradients",
    "expand_readout",
    "explain",
    "fit_surrogate",
    "from_parities",
    "get_backend",
    "get_device",
    "get_template",
    "hookimpl",
    "hookspec",
    "import_circuit",
    "import_source",
    "importer_name",
    "in_order",
    "inverse",
    "is_traced",
    "list_backends",
    "lower",
    "measurement_bases",
    "merge_fixed",
    "pauli_matrix",
    "pauli_rotation",
    "pauli_sum",
    "qubits_for",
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
