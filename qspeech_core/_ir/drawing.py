"""Text diagrams of circuits."""

from collections.abc import Iterable

from .angles import Angle, Input, Parameter
from .gates import Gate
from .measurement import Measurement


def _angle_label(angle: Angle | None) -> str:
    if angle is None:
        return ""
    if not isinstance(angle, Parameter):
        return f"({angle:.3g})"
    scale = "" if angle.scale == 1 else f"{angle.scale:.3g}·"
    offset = f"{angle.offset:+.3g}" if angle.offset else ""
    return f"({scale}{'x' if isinstance(angle, Input) else 'w'}{angle.index}{offset})"


def _labels(gate: Gate) -> list[str]:
    label = gate.name.upper() + _angle_label(gate.angle)
    return ["●", label[1:]] if gate.name.startswith("c") else [label] * len(gate.qubits)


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
    strings = measurement.strings or [tuple((qubit, "P") for qubit in range(n_qubits))]
    lines = []
    for qubit in range(n_qubits):
        cells = (c.get(qubit, "").center(w, "─") for c, w in zip(columns, widths, strict=True))
        letters = sorted({letter for string in strings for q, letter in string if q == qubit})
        name = f"q{qubit}:".ljust(len(str(n_qubits - 1)) + 2)
        lines.append(f"{name} ─{'─'.join(cells)}─" + (f"┤ {','.join(letters)}" if letters else ""))
    return "\n".join(lines)
