"""Any circuit as the plain one that a given backend takes, between its two classical stages."""

from collections.abc import Callable

from torch import Tensor

from .._errors import BackendError
from .._ir.circuit import Circuit
from .._ir.gates import Amplitudes
from .._lowering.decomposition import decomposed, is_basic, is_narrow
from .._lowering.plain import PlainCircuit
from .._lowering.program import as_noise_meets_it
from .._plugins.backend import Backend
from .._plugins.executable import Executable, Wrapper
from .._plugins.program_backend import ProgramBackend


def plain_for(backend: Backend, circuit: Circuit) -> PlainCircuit:
    if circuit.measurement.reads_state and not backend.gives_states:
        raise BackendError(
            f"only an exact simulator without noise gives the state, and {backend!r} does not"
        )
    driven = [g for g in circuit.gates if isinstance(g, Amplitudes) and g.symbols]
    loadable = [gate for gate in driven if backend.loads_amplitudes(len(gate.qubits))]
    widest = max(loadable, key=lambda gate: len(gate.qubits), default=None)
    return PlainCircuit(circuit, widest, marginals=isinstance(backend, ProgramBackend))


def in_gates_of(backend: Backend, circuit: Circuit) -> Circuit:
    """A plain circuit, decomposed as far as it will be when noise meets it.

    Shift rules and folding are exact only for gates that no noise comes into the middle of.
    """
    can = backend.capabilities
    has_own_noise = backend.qpu or backend.remote or backend.connection is not None
    # Decomposing drops phases, so a state's must be settled before anything differentiates it.
    if has_own_noise or circuit.measurement.reads_state:
        return decomposed(circuit, is_basic)
    if can.any_gate or isinstance(backend, ProgramBackend):
        return as_noise_meets_it(circuit, backend.noise)
    if backend.noise.follows_gates:
        for gate in decomposed(circuit, is_narrow).gates:
            if not is_basic(gate):
                raise BackendError(
                    f"backend {backend.label!r} places its own noise, and does not know "
                    f"{gate.name!r}; write that gate in basic ones with `decompose`"
                )
    return decomposed(circuit, is_basic)


class Staged(Wrapper):
    def __init__(self, plain: PlainCircuit, inner: Executable) -> None:
        self.plain, self.inner = plain, inner
        self.takes_single_group = inner.takes_single_group

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        plain = self.plain
        return plain.outputs(
            self.inner.forward(plain.inputs(inputs, weights), plain.weights(weights))
        )

    def prepare(self, weights: Tensor) -> Callable[[Tensor], Tensor]:
        plain, inner = self.plain, self.inner.prepare(self.plain.weights(weights))
        return lambda inputs: plain.outputs(inner(plain.inputs(inputs, weights)))
