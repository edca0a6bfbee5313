"""Patches: connected sets of a chip's qubits, on each of which one circuit can run."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from .._errors import BackendError
from .._ir.circuit import Circuit
from .device import Device, Region, Route, Standing

_WORST_RATIO = 3.0
"""A patch is good if it has at most this many times the error of the chip's typical one."""

Links = dict[int, dict[int, float]]
"""For each qubit, its neighbours and the error of the gate to each."""


def links_of(device: Device, option: str) -> Links:
    if (couplings := device.couplings()) is None:
        raise BackendError(
            f"{option} needs the couplings of {device.name}, which does not give them"
        )
    links: Links = defaultdict(dict)
    for (a, b), error in couplings.items():
        links[a][b] = links[b][a] = error
    return dict(sorted(links.items()))


def _grown(device: Device, links: Links, size: int) -> dict[tuple[int, ...], float]:
    """A patch grown from each qubit by its best links, and its error. The best is first."""
    # A qubit is read once, but meets several two-qubit gates.
    misread = {qubit: sum(device.readout(qubit)) / 8 for qubit in links}
    errors: dict[tuple[int, ...], float] = {}
    for first in links:
        patch, total = {first}, misread[first]
        while len(patch) < size and (
            onward := [
                (error + misread[other], other)
                for qubit in patch
                for other, error in links[qubit].items()
                if other in links and other not in patch
            ]
        ):
            error, qubit = min(onward)
            patch.add(qubit)
            total += error
        if len(patch) == size:
            errors[tuple(sorted(patch))] = total
    return dict(sorted(errors.items(), key=lambda item: item[1]))


def best_patches(device: Device, size: int) -> list[tuple[int, ...]]:
    """Connected sets of `size` qubits, from the least error to the most. They may overlap."""
    return list(_grown(device, links_of(device, "routing"), size))


def _separated(device: Device, size: int) -> list[tuple[int, ...]]:
    """Good patches, best first, with an idle qubit between any two."""
    links = links_of(device, "pack=")
    # Where every qubit is coupled to every other, no idle one keeps two patches apart.
    is_complete = all(len(neighbours) == len(links) - 1 for neighbours in links.values())
    errors, patches = _grown(device, links, size), []
    limit = _WORST_RATIO * list(errors.values())[len(errors) // 2] if errors else 0.0
    while errors and errors[best := next(iter(errors))] <= limit:
        patches.append(best)
        taken = {*best, *(() if is_complete else (q for own in best for q in links[own]))}
        links = {qubit: neighbours for qubit, neighbours in links.items() if qubit not in taken}
        errors = _grown(device, links, size)
    return patches


def regions_for_packing(device: Device, size: int) -> list[Region]:
    """Where circuits of `size` qubits run side by side: the layout's runs, or the best patches."""
    if device.region is None:
        regions = [Region(patch, False) for patch in _separated(device, size)]
    else:
        layout = device.region.qubits
        runs = (layout[start : start + size] for start in range(0, len(layout) - size + 1, size))
        regions = [Region(run, True) for run in runs]
    if len(regions) < 2:
        where = device.name if device.region is None else f"the layout {list(device.region.qubits)}"
        raise BackendError(
            f"pack= needs room for two patches of {size} qubits, and {where} has room for "
            f"{len(regions)}"
        )
    return regions


def check_connected(device: Device, qubits: Sequence[int]) -> None:
    """Refuse qubits among which a circuit cannot be routed."""
    links = links_of(device, "layout=")
    reached, frontier = set(), [qubits[0]]
    while frontier:
        reached.update(frontier)
        neighbours = {other for qubit in frontier for other in links.get(qubit, ())}
        frontier = list(neighbours.intersection(qubits) - reached)
    if apart := sorted(set(qubits) - reached):
        raise BackendError(
            f"the layout {list(qubits)} is not connected on {device.name}: no coupling within it "
            f"leads from qubit {qubits[0]} to {apart[0]}"
        )


def qubits_for(device: Device, circuit: Circuit) -> Region | None:
    """The part of a device's region that this circuit takes, or None if it may go anywhere."""
    if (region := device.region) is None:
        return None
    if len(region.qubits) < circuit.n_qubits:
        raise BackendError(
            f"the circuit needs {circuit.n_qubits} qubits; the layout has {len(region.qubits)}"
        )
    check_connected(device, own := region.qubits[: circuit.n_qubits])
    return Region(own, region.in_order)


class Patched(Standing):
    """Routes a circuit that is made of equal parts side by side, each within its own region."""

    def __init__(self, device: Device, regions: Iterable[Region]) -> None:
        super().__init__(device)
        self.patches = [device.confined(*region) for region in regions]

    def route(self, circuit: Circuit) -> Route:
        size = circuit.n_qubits // len(self.patches)
        parts: list[list] = [[] for _ in self.patches]
        for gate in circuit.gates:
            parts[gate.qubits[0] // size].append(gate.on(qubit % size for qubit in gate.qubits))
        routes = [
            patch.route(Circuit.from_gates(size, gates))
            for patch, gates in zip(self.patches, parts, strict=True)
        ]
        return [g for gates, _ in routes for g in gates], [e for _, ends in routes for e in ends]
