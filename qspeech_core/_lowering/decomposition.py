"""Two-qubit gates as CNOTs and one-qubit gates, for SDKs and devices that lack them."""

from .._ir.gates import GATES, Gate

TO_Z = {"X": ["h"], "Y": ["sdg", "h"], "Z": []}
"""The gates that turn each Pauli axis into Z."""
_FROM_Z = {"X": ["h"], "Y": ["h", "s"], "Z": []}


def decompose(gate: Gate) -> list[Gate]:
    """`gate` with `cx` as its only two-qubit gate."""
    if len(gate.qubits) == 1 or gate.name == "cx":
        return [gate]
    a, b = gate.qubits
    cx = Gate("cx", [a, b])
    if gate.angle is None:
        h = Gate("h", [b])
        return [h, cx, h] if gate.name == "cz" else [cx, Gate("cx", [b, a]), cx]
    gates = []
    for word, scale in GATES[gate.name].rotations:
        if word[0] == "I":
            gates.append(Gate(f"r{word[1].lower()}", [b], gate.angle * scale))
            continue
        there, back = (
            [Gate(name, [q]) for q, axis in zip((a, b), word, strict=True) for name in table[axis]]
            for table in (TO_Z, _FROM_Z)
        )
        gates += [*there, cx, Gate("rz", [b], gate.angle * scale), cx, *back]
    return gates
