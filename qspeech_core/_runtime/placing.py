"""A circuit's place on a device, and what runs it there: packing, mitigation and dispatch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from .._ir.circuit import Circuit
from .._lowering.device import Device
from .._lowering.patches import Patched, regions_for_packing
from .._plugins.backend import Backend
from .._plugins.executable import Executable
from .._plugins.program_backend import lowering_on
from .dispatch import dispatched
from .mitigation import ReadoutCorrected, ReadoutErrors, ZeroNoise
from .packing import Packed, Packing

Seats = Sequence[int] | None
"""With `pack`, each group's place among its model's circuits."""


@dataclass(frozen=True)
class Placement:
    """All that a calibration decides.

    Attributes:
        device: What routes the circuit that is sent.
        errors: The readout errors to correct for.
        n_patches: With `pack`, how many the chip has room for.
    """

    device: Device | None
    errors: ReadoutErrors
    n_patches: int


def place(
    backend: Backend, circuit: Circuit, seats: Seats, device: Device | None
) -> tuple[Placement, Circuit]:
    """Where a circuit runs on `device`, and the circuit that is sent there."""
    n_patches = 0
    if device is not None and seats is not None:
        regions = regions_for_packing(device, circuit.n_qubits)
        packing = Packing(circuit, seats, n_patches := len(regions))
        circuit, device = packing.wide, Patched(device, (regions[p] for p in packing.patches))
    with lowering_on(backend, device):
        errors = backend.readout_errors(circuit) if "readout" in backend.mitigate else {}
    return Placement(device, errors, n_patches), circuit


def compile_placed(
    backend: Backend, circuit: Circuit, seats: Seats, placement: Placement | None = None
) -> Executable:
    """By default, the circuit goes where today's calibration puts it."""
    placement = placement or place(backend, circuit, seats, backend.device)[0]
    with lowering_on(backend, placement.device):
        if seats is None:
            return _mitigated(backend, circuit, placement.errors)
        packing = Packing(circuit, seats, placement.n_patches)
        return Packed(packing, _mitigated(backend, packing.wide, placement.errors))


def _mitigated(backend: Backend, circuit: Circuit, errors: ReadoutErrors) -> Executable:
    def extrapolated(circuit: Circuit) -> Executable:
        if "zne" in backend.mitigate:
            return ZeroNoise(partial(dispatched, backend, circuit), backend)
        return dispatched(backend, circuit)

    if "readout" not in backend.mitigate:
        return extrapolated(circuit)
    return ReadoutCorrected(backend, circuit, errors, extrapolated)
