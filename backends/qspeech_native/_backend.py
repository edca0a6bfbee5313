"""The backend class."""

from qspeech_core import Capabilities, Executable, Program, ProgramBackend

from ._executable import ExactExecutable
from ._sampling import SampledExecutable


class NativeBackend(ProgramBackend):
    """Exact simulation with its own gradients. With `qpu=`, a device's differentiable twin."""

    name = "native"
    capabilities = Capabilities(shots=True, noise=True, qpu=True, differentiable=True)

    def load(self, program: Program) -> Executable:
        if self.shots is None:
            return ExactExecutable(program)
        return SampledExecutable(program, self.shots, self.rng)
