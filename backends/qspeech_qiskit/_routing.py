"""Choosing a processor's qubits for a circuit, and routing it on them."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from qiskit.transpiler import Target, generate_preset_pass_manager
from qiskit.transpiler.passes import VF2Layout

_MOST_CONFINED = 12
"""A wider circuit has no twin, so it may spread over more qubits if that saves gates."""
_TRIED_PATCHES = 8


def transpiled(logical: Any, target: Any, layout: Any = None) -> Any:
    # Level 1 neither merges driven rotations nor drops phases before the measurement.
    passes = generate_preset_pass_manager(
        1, target=target, initial_layout=layout, seed_transpiler=0
    )
    return passes.run(logical)


def routed(logical: Any, target: Any) -> tuple[Any, Sequence[int]]:
    """The circuit on good qubits, and the processor's number for each qubit of the result.

    Swaps may carry a state through qubits that the circuit does not need, each of which makes its
    twin four times dearer. Such a circuit is routed again, within as many qubits as it has.
    """
    free = transpiled(logical, target, _best_fit(logical, target))
    used = {qubit for instruction in free.data for qubit in instruction.qubits}
    if len(used) <= logical.num_qubits or logical.num_qubits > _MOST_CONFINED:
        return free, range(free.num_qubits)
    patches = _patches(target, logical.num_qubits)[:_TRIED_PATCHES]
    routes = [(transpiled(logical, _restricted(target, patch)), patch) for patch in patches]
    return min(
        routes, key=lambda route: _loss(target, *route), default=(free, range(free.num_qubits))
    )


def _best_fit(logical: Any, target: Any) -> Any:
    """The qubits with the least error on which the circuit needs no swap, if there are any.

    Left to itself, level 1 takes qubits 0, 1, … wherever they fit, however bad they are.
    """
    search = VF2Layout(target=target, seed=-1, call_limit=1_000_000, max_trials=0)
    search(logical)
    return search.property_set["layout"]


def _error(target: Any, name: str, qubits: tuple[int, ...]) -> float:
    properties = target[name].get(qubits) if name in target else None
    return getattr(properties, "error", None) or 0.0


def _links(target: Any) -> Iterator[tuple[int, int, float]]:
    """Each coupled pair in both orders, with its gate's error and the second one's in readout."""
    for name in target.operation_names:
        for pair in (qubits for qubits in target[name] if qubits and len(qubits) == 2):
            for a, b in (pair, pair[::-1]):
                yield a, b, _error(target, name, pair) + _error(target, "measure", (b,)) / 4


def _patches(target: Any, size: int) -> list[list[int]]:
    """Connected sets of qubits, each grown from one by its best links. The best set is first."""
    links: dict[int, list[tuple[float, int]]] = {qubit: [] for qubit in range(target.num_qubits)}
    for a, b, error in _links(target):
        links[a].append((error, b))
    errors: dict[tuple[int, ...], float] = {}
    for first in links:
        patch, total = {first}, _error(target, "measure", (first,)) / 4
        while len(patch) < size and (
            onward := [link for qubit in patch for link in links[qubit] if link[1] not in patch]
        ):
            error, qubit = min(onward)
            patch.add(qubit)
            total += error
        if len(patch) == size:
            errors[tuple(sorted(patch))] = total
    return [list(patch) for patch in sorted(errors, key=errors.__getitem__)]


def _restricted(target: Any, patch: list[int]) -> Any:
    """A processor of these qubits alone, numbered from 0."""
    small = Target(num_qubits=len(patch), dt=target.dt)
    for name in sorted(target.operation_names):
        own = {
            tuple(map(patch.index, qubits)): properties
            for qubits, properties in target[name].items()
            if qubits and set(qubits) <= set(patch)
        }
        if own:
            small.add_instruction(target.operation_from_name(name), own, name)
    return small


def _loss(target: Any, circuit: Any, patch: Sequence[int]) -> float:
    """The chance of any error in a routed circuit."""
    errors = (
        _error(target, each.name, tuple(patch[circuit.find_bit(q).index] for q in each.qubits))
        for each in circuit.data
    )
    return 1 - math.prod(1 - error for error in errors)
