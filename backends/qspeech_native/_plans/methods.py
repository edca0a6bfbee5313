"""Planning a program by every method that can run it."""

from collections.abc import Callable
from functools import partial

from qspeech_core import BackendError, Program

from .dense import DenseHeisenberg
from .density import DensityMatrix
from .encoding import Encoded
from .heisenberg import Heisenberg
from .plan import Plan, UnsuitableError
from .statevector import StateVector
from .sweep import ROW_NANOSECONDS, Sweep

# Caps on a `Propagation`'s work, of which a million takes 0.1 to 0.3 s.
_WITH_ALTERNATIVE, _WITHOUT_ALTERNATIVE, _LAST_CHANCE = 5e5, 2e6, 4e6
_DEAD_WORK = 3
"""At most about this much work goes into each row that stays on a tape."""


class Plans:
    """The plans that were `found`, and by its name why each other method is unsuitable."""

    def __init__(self, program: Program) -> None:
        self.found: list[Plan] = []
        self.refusals: dict[str, str] = {}
        encoded = Encoded.of(program)
        # Where a state vector will do, a density matrix only costs more.
        if not self._try(StateVector.name, partial(StateVector, program)):
            self._try(DensityMatrix.name, partial(DensityMatrix, encoded))
        self._try(DenseHeisenberg.name, partial(DenseHeisenberg, encoded))
        cap = _WITH_ALTERNATIVE if self.found else _WITHOUT_ALTERNATIVE
        self._try(Heisenberg.name, partial(Heisenberg, encoded, cap))
        self._try(Sweep.name, partial(Sweep, encoded, self._sweep_cap()))
        if not self.found:
            raise BackendError(
                f"no method can simulate this circuit of {program.n_qubits} qubits. {self.reasons}"
            )

    def _sweep_cap(self) -> float:
        """A sweep is not worth planning once it is dearer than another plan for a few rows."""
        if not self.found:
            return _LAST_CHANCE
        best = min(min(plan.kernel_time(1, 1), plan.torch_cost.time(1, 1)) for plan in self.found)
        return min(_WITH_ALTERNATIVE, _DEAD_WORK * best / ROW_NANOSECONDS)

    def _try(self, name: str, plan: Callable[[], Plan]) -> bool:
        try:
            self.found.append(plan())
        except UnsuitableError as reason:
            self.refusals[name] = str(reason)
        return name not in self.refusals

    @property
    def reasons(self) -> str:
        return " ".join(f"Not {name}: {reason}." for name, reason in self.refusals.items())
