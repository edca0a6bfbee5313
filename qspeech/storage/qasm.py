"""A circuit as OpenQASM 3."""

from collections.abc import Sequence

from qspeech_core import (
    BASIC_GATES,
    Amplitudes,
    Circuit,
    Gate,
    Input,
    Notation,
    PlainCircuit,
    decompose,
)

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


_STANDARD = {*BASIC_GATES, "id", "p", "cp", "cy", "ch", "ccx", "cswap", "cu"}
# The functions of an angle that OpenQASM lacks or spells otherwise.
_FUNCTIONS = {
    "pow": "({0} ** {1})",
    "sinh": "((exp({0}) - exp(-{0})) / 2)",
    "cosh": "((exp({0}) + exp(-{0})) / 2)",
    "tanh": "(1 - 2 / (exp(2 * {0}) + 1))",
    "abs": "sqrt({0} * {0})",
    "sign": "(ceiling(arctan({0}) / pi) + floor(arctan({0}) / pi))",
    "arctan2": "(2 * arctan({0} / (sqrt({0} * {0} + {1} * {1}) + {1})))",
    "minimum": "(({0} + {1} - sqrt(({0} - {1}) ** 2)) / 2)",
    "maximum": "(({0} + {1} + sqrt(({0} - {1}) ** 2)) / 2)",
    "remainder": "({0} - {1} * floor({0} / {1}))",
}


def to_qasm(circuit: Circuit, weights: Sequence[float]) -> str:
    """A circuit at fixed weights. Inputs are parameters, named so that they sort in order."""
    n_inputs, measurement = circuit.n_inputs, circuit.measurement
    circuit = circuit.substitute(lambda p: p if isinstance(p, Input) else p.at(weights))
    observables = measurement.observables
    read = measurement.qubits and ", ".join(f"q[{qubit}]" for qubit in measurement.qubits)
    outputs = observables or [f"probabilities of {read}" if read else "probabilities"]
    lines = [
        "OPENQASM 3.0;",
        'include "stdgates.inc";',
        f"// Outputs: {', '.join(map(str, outputs))}",
    ]
    if any(isinstance(gate, Amplitudes) for gate in circuit.gates):
        lines.append("// Inputs: those of PlainCircuit, whose rotations prepare the amplitudes.")
        circuit = PlainCircuit(circuit).circuit
        n_inputs = circuit.n_inputs
    names = [f"x{index:0{len(str(n_inputs - 1))}}" for index in range(n_inputs)]
    notation = Notation(repr, lambda parameter: names[parameter.index], functions=_FUNCTIONS)

    def statement(gate: Gate) -> str:
        angles = f"({', '.join(map(notation.write, gate.angles))})" if gate.angles else ""
        return f"{gate.name}{angles} {', '.join(f'q[{qubit}]' for qubit in gate.qubits)};"

    gates = [part for gate in circuit.gates for part in decompose(gate, _is_standard)]
    used = {gate.name for gate in gates}
    lines += [definition for name, definition in _DEFINITIONS.items() if name in used]
    lines += [f"input float[64] {name};" for name in names]
    lines += [f"qubit[{circuit.n_qubits}] q;", *map(statement, gates)]
    # X and Y need basis changes of their own, which are left to whatever estimates them.
    if all(letter == "Z" for string in measurement.strings or () for _, letter in string):
        lines += [f"bit[{circuit.n_qubits}] c;", "c = measure q;"]
    return "\n".join(lines) + "\n"


def _is_standard(gate: Gate) -> bool:
    return gate.name in _STANDARD
