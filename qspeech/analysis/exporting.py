"""A run as an ONNX model, or its circuits as OpenQASM 3."""

import json
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

import torch

from qspeech_core import Circuit, Gate, Input, Weight, require_extra

from ..errors import InputError
from ..storage.atomic import replacing, write_text
from ..task.run import Run, load
from .diagnostics.structure import circuits_of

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


def _write_qasm(run: Run, folder: Path) -> list[Path]:
    texts = {
        folder / f"{name}.{number}.qasm": to_qasm(vqc.circuit, weights)
        for name, vqc in circuits_of(run.model).items()
        for number, weights in enumerate(vqc.weight.tolist())
    }
    if not texts:
        raise InputError(f"the model in {run.folder.path} has no circuits")
    for path, text in texts.items():
        write_text(path, text)
    return list(texts)


def _write_onnx(run: Run, path: Path) -> list[Path]:
    if run.task == "tts":
        raise InputError(
            "a tts model decodes in a loop, which ONNX export does not cover; "
            "its circuits export as qasm"
        )
    require_extra("onnx", "onnx", "onnxscript")
    # A batch of one would be taken for a constant.
    example = run.example()[0].repeat(2, 1).to(run.device)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with run.use("native"), warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            run.model,
            (example,),
            input_names=["waveforms"],
            output_names=["logits"],
            dynamic_shapes=[{0: "batch"}],
            verbose=False,
        )
    assert program is not None
    facts = {name: json.dumps(value) for name, value in run.facts.items() if "encoder" not in name}
    program.model.metadata_props.update(facts)
    # The exporter's notes on each node hold stack traces, with the paths of this computer.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    with replacing(path) as file:
        file.write(program.model_proto.SerializeToString())
    return [path]


def export(run: str | Path | Run, format: str, out: str | Path | None = None) -> list[Path]:
    """Write a run as "onnx" or "qasm", and return the files.

    Args:
        run: A run or its folder.
        format: "onnx" for the model, with a dynamic batch; "qasm" for one file a circuit.
        out: The ONNX file, or the folder of QASM files. By default, inside the run folder.
    """
    writers = {"onnx": (_write_onnx, "model.onnx"), "qasm": (_write_qasm, "qasm")}
    if format.lower() not in writers:
        raise InputError(f"format must be onnx or qasm, got {format!r}")
    opened, (write, name) = run if isinstance(run, Run) else load(run), writers[format.lower()]
    if write is _write_onnx and Path(out or name).suffix.lower() != ".onnx":
        raise InputError(f"{out} must end in .onnx")
    return write(opened, Path(out or opened.folder.path / name))
