"""The wrappers that a backend's options ask for, around its executable."""

from collections.abc import Callable
from functools import partial

from .._ir.circuit import Circuit
from .._plugins.backend import Backend
from .._plugins.executable import Executable
from .cheap_gradients import Spsa, TwinGradients
from .journalled import Journalled
from .placing import Seats, compile_placed
from .shift import ParameterShift
from .staged import in_gates_of
from .surrogate import Fitted, Surrogate, input_scales


def stacked(backend: Backend, circuit: Circuit, seats: Seats = None) -> Executable:
    """For a plain circuit. From the inside out: placing, the journal, gradients, the surrogate."""
    if backend.fit is not None:
        return Fitted(backend, circuit, seats)
    in_gates = in_gates_of(backend, circuit)
    if not backend.surrogate:
        return _with_gradients(backend, in_gates, seats)
    input_scales(circuit)  # Refuses a circuit with no surrogate before anything is routed.
    return Surrogate(backend, circuit, seats, _with_gradients(backend, in_gates, seats))


def _with_gradients(backend: Backend, circuit: Circuit, seats: Seats) -> Executable:
    forward: Callable[[Circuit], Executable] = partial(
        compile_placed if backend.journal is None else Journalled, backend, seats=seats
    )
    if backend.gradients == "twin":
        return TwinGradients(forward(circuit), compile_placed(backend.twin(), circuit, seats))
    if backend.gradients == "spsa":
        return Spsa(backend, circuit, forward)
    if backend.gradients == "shift" or not backend.capabilities.differentiable:
        return ParameterShift(backend, circuit, forward)
    return forward(circuit)
