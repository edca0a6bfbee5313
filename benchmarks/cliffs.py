"""Cases one step away from the usual ones, on one thread, each as a ratio to its easy neighbour."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pennylane as qp
import torch
from torch import Tensor, nn

from qspeech_core import Noise, explain, get_backend, get_template, run
from qspeech_layers import QGRU, QLSTM, LowQubitVQC, set_backend
from qspeech_models import QM5

from .layers import step
from .timing import medians, milliseconds, once, print_table

NOISE = Noise(depolarizing_2q=0.02, amplitude_damping=0.01)
Row = tuple[str, float, str]


def _step(function: Callable[[Tensor, Tensor], Tensor], template: Any, rows: int) -> Any:
    x = torch.randn(rows, template.width, requires_grad=True)
    w = torch.randn(template.circuit.n_weights, requires_grad=True)
    return lambda: torch.autograd.grad(function(x, w).sum(), (x, w))


def _ours(name: str, n_qubits: int, depth: int, rows: int, **options: Any) -> Any:
    template = get_template(name, n_qubits, depth)
    return _step(partial(run, template.circuit, backend=get_backend(**options)), template, rows)


def noise() -> Iterator[Row]:
    for label, options, sizes in (
        ("Noise", {"noise": NOISE}, [(6, 3, 4096), (8, 2, 1024)]),
        ("Twin of `fake_fez`", {"qpu": "fake_fez"}, [(6, 2, 4096), (8, 2, 1024)]),
    ):
        for size in sizes:
            noisy, clean = medians(_ours("low_qubit", *size, **options), _ours("low_qubit", *size))
            yield f"{label}, {size}", noisy, f"{noisy / clean:.1f}x a clean run"


def amplitudes() -> Iterator[Row]:
    for size in ((8, 2, 1024), (12, 2, 64)):
        n_qubits, depth, rows = size
        wires = range(n_qubits)

        @qp.qnode(qp.device("default.qubit", wires=wires))
        def node(x: Tensor, w: Tensor, wires: range = wires) -> list[Any]:
            qp.AmplitudeEmbedding(x, wires, normalize=True)
            for layer in w.view(-1, len(wires), 3):
                for wire in wires:
                    qp.CNOT([wire, (wire + 1) % len(wires)])
                for wire in wires:
                    qp.Rot(*layer[wire], wire)
            return [qp.expval(qp.Z(wire)) for wire in wires]

        template = get_template("amplitude", n_qubits, depth)
        peer = _step(lambda x, w, node=node: torch.stack(node(x, w)), template, rows)
        ours, theirs = medians(_ours("amplitude", *size), peer)
        yield f"Amplitude template, {size}", ours, f"{theirs / ours:.0f}x PennyLane's speed"


def shots() -> Iterator[Row]:
    models, clips = [QM5(35, n_circuits=8) for _ in range(2)], (torch.randn(64, 8000),)
    set_backend(models[0], "native", shots=1024)
    sampled, exact = medians(*(step(model, clips, True) for model in models), seconds=2)
    yield "QM5's step with 1,024 shots", sampled, f"{sampled / exact:.2f}x the exact step"


def planning() -> Iterator[Row]:
    def plan(n_qubits: int, depth: int) -> float:
        return once(partial(explain, get_template("low_qubit", n_qubits, depth).circuit))

    longest = max(plan(n_qubits, depth) for n_qubits in range(14, 21) for depth in (2, 4))
    yield "Planning at 14 to 20 qubits, the longest", longest, ""
    for n_qubits in (512, 1024):
        call = step(LowQubitVQC(8, 8, n_qubits=n_qubits), (torch.randn(256, 8),))
        first = once(call)
        yield (
            f"One layer of {n_qubits:,} qubits, 256 rows",
            *medians(call),
            f"first call {first:.1f} s",
        )


def recurrence() -> Iterator[Row]:
    for quantum, classical in ((QLSTM, nn.LSTM), (QGRU, nn.GRU)):
        for batch in (1, 32):
            inputs = (torch.randn(100, batch, 256, requires_grad=True),)
            ours, twin = medians(*(step(kind(256, 256), inputs) for kind in (quantum, classical)))
            yield f"`{quantum.__name__}`, batch {batch}", ours, f"{ours / twin:.2f}x its twin"


def main() -> None:
    parts = {part.__name__: part for part in (noise, amplitudes, shots, planning, recurrence)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="*", choices=list(parts), default=list(parts))
    torch.set_num_threads(1)
    torch.manual_seed(0)
    rows = (row for name in parser.parse_args().parts for row in parts[name]())
    print_table(("Case", "ms", "Ratio"), ((a, milliseconds(t), b) for a, t, b in rows))


if __name__ == "__main__":
    main()
