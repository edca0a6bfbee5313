"""Text diagrams of circuits."""

from collections.abc import Iterable

from .angles import Input
from .formula import Notation
from .gates import Amplitudes, Gate
from .measurement import Measurement

_NOTATION = Notation(
    "{:.3g}".format, lambda p: f"{'x' if isinstance(p, Input) else 'w'}{p.index}", "·", "+"
)
_LONGEST_ANGLE = 40


def _n_controls(gate: Gate) -> int:
    """A name starts with a "c" for each control."""
    return min(len(gate.name) - len(gate.name.lstrip("c")), len(gate.qubits) - 1)


def _labels(gate: Gate) -> list[str]:
    if isinstance(gate, Amplitudes):
        return ["AMPLITUDES"] * len(gate.qubits)
    texts = (_NOTATION.write(angle).replace("+-", "-") for angle in gate.angles)
    angles = ",".join(t if len(t) <= _LONGEST_ANGLE else f"{t[:_LONGEST_ANGLE]}…" for t in texts)
    controls = _n_controls(gate)
    label = gate.name[controls:].upper() + (f"({angles})" if angles else "")
    return ["●"] * controls + [label] * (len(gate.qubits) - controls)


def draw(n_qubits: int, gates: Iterable[Gate], measurement: Measurement) -> str:
    columns: list[dict[int, str]] = []
    first_free = [0] * n_qubits
    for gate in gates:
        span = range(min(gate.qubits), max(gate.qubits) + 1)
        at = max(first_free[qubit] for qubit in span)
        if at == len(columns):
            columns.append({})
        columns[at] |= dict.fromkeys(span, "┼") | dict(zip(gate.qubits, _labels(gate), strict=True))
        for qubit in span:
            first_free[qubit] = at + 1
    widths = [max(map(len, column.values())) for column in columns]
    strings = measurement.strings or [
        tuple((qubit, "P") for qubit in measurement.read_qubits(n_qubits))
    ]
    lines = []
    for qubit in range(n_qubits):
        cells = (c.get(qubit, "").center(w, "─") for c, w in zip(columns, widths, strict=True))
        letters = sorted({letter for string in strings for q, letter in string if q == qubit})
        name = f"q{qubit}:".ljust(len(str(n_qubits - 1)) + 2)
        lines.append(f"{name} ─{'─'.join(cells)}─" + (f"┤ {','.join(letters)}" if letters else ""))
    return "\n".join(lines)
