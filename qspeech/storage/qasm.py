"""A circuit as OpenQASM 3."""

from collections.abc import Sequence

from qspeech_core import Circuit, Gate, Input, Weight

MARK = b"\n// Outputs: "
"""What tells our files from the user's own."""
# The gates of the IR that stdgates.inc lacks.
_ZZ = "cx a, b; rz(theta) b; cx a, b;"
_DEFINITIONS = {
    "sxdg": "gate sxdg a { s a; h a; s a; }",
    "rzz": f"gate rzz(theta) a, b {{ {_ZZ} }}",
    "rxx": f"gate rxx(theta) a, b {{ h a; h b; {_ZZ} h a; h b; }}",
    "ryy": f"gate ryy(theta) a, b {{ rx(pi/2) a; rx(pi/2) b; {_ZZ} rx(-pi/2) a; rx(-pi/2) b; }}",
}


def to_qasm(circuit: Circuit, weights: Sequence[float]) -> str:
    """A circuit at fixed weights. Inputs are parameters, named so that they sort in order."""
    names = [f"x{index:0{len(str(circuit.n_inputs - 1))}}" for index in range(circuit.n_inputs)]

    def statement(gate: Gate) -> str:
        angle, qubits = gate.angle, ", ".join(f"q[{qubit}]" for qubit in gate.qubits)
        if isinstance(angle, Input):
            return (
                f"{gate.name}({angle.scale!r} * {names[angle.index]} + {angle.offset!r}) {qubits};"
            )
        if isinstance(angle, Weight):
            return f"{gate.name}({angle.at(weights)!r}) {qubits};"
        return f"{gate.name} {qubits};" if angle is None else f"{gate.name}({angle!r}) {qubits};"

    used, observables = {gate.name for gate in circuit.gates}, circuit.measurement.observables
    lines = [
        "OPENQASM 3.0;",
        'include "stdgates.inc";',
        f"// Outputs: {', '.join(observables or ['probabilities'])}",
    ]
    lines += [definition for name, definition in _DEFINITIONS.items() if name in used]
    lines += [f"input float[64] {name};" for name in names]
    lines += [f"qubit[{circuit.n_qubits}] q;", *map(statement, circuit.gates)]
    # X and Y need basis changes of their own, which are left to whatever estimates them.
    if not set("XY") & set("".join(observables or ())):
        lines += [f"bit[{circuit.n_qubits}] c;", "c = measure q;"]
    return "\n".join(lines) + "\n"
