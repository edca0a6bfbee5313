"""The backend class."""

from functools import lru_cache

from qspeech_core import Capabilities, Circuit, Executable, Program, ProgramBackend, lower

from ._executable import ExactExecutable
from ._sampling import SampledExecutable


@lru_cache(maxsize=256)
def _exact_and_clean(circuit: Circuit) -> Executable:
    """Each layer has a backend of its own, and equal circuits should be planned only once."""
    return ExactExecutable(lower(circuit, any_gate=True))


class NativeBackend(ProgramBackend):
    """Exact simulation with its own gradients. With `qpu=`, a device's differentiable twin."""

    name = "native"
    capabilities = Capabilities(
        shots=True, noise=True, qpu=True, differentiable=True, any_gate=True, states=True
    )

    def compile(self, circuit: Circuit) -> Executable:
        is_plain = type(self) is NativeBackend and not (self.shots or self.noise or self.qpu)
        return _exact_and_clean(circuit) if is_plain else super().compile(circuit)

    def load(self, program: Program) -> Executable:
        if self.shots is None:
            return ExactExecutable(program)
        return SampledExecutable(program, self.shots, self.rng)
