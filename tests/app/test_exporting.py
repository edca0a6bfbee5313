import numpy as np
import onnxruntime
import pytest
import torch
from qiskit import qasm3
from qiskit.quantum_info import Statevector

import qspeech
from qspeech.storage.qasm import to_qasm
from qspeech_core import Measurement, PlainCircuit, get_template, run
from tests.circuits import random_arguments, random_circuit


def probabilities(text, inputs):
    circuit = qasm3.loads(text).remove_final_measurements(inplace=False)
    bound = circuit.assign_parameters({p: inputs[int(p.name[1:])] for p in circuit.parameters})
    return Statevector(bound).reverse_qargs().probabilities()


@pytest.mark.parametrize(
    "circuit", [*map(random_circuit, range(3)), get_template("amplitude").circuit], ids=range(4)
)
def test_qasm_is_the_same_circuit_in_qiskit(circuit):
    (x,), w = (tensor.detach() for tensor in random_arguments(circuit, 1))
    expected = run(circuit.measuring(Measurement.probabilities()), x, w)
    angles = PlainCircuit(circuit).inputs(x[None], w)[0].tolist()
    found = probabilities(to_qasm(circuit, w.tolist()), angles)
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_each_trained_circuit_is_written(cli, commands_run, tmp_path):
    cli("export", commands_run.folder.path, "--format", "qasm", "-o", tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "blocks.2.0.0.qasm",
        "blocks.3.0.0.qasm",
    ]
    vqc, x = commands_run.model.blocks[3][0].bank.vqc, torch.randn(4)
    first_qubit = (
        probabilities((tmp_path / "blocks.3.0.0.qasm").read_text(), x.tolist())
        .reshape(2, -1)
        .sum(1)
    )
    assert first_qubit @ [1, -1] == pytest.approx(vqc(x[None])[0, 0].item(), abs=1e-6)


@pytest.mark.parametrize("task", ["commands", "keywords", "spoof"])
def test_onnx_matches_torch_at_any_batch_size(task, cli, trained, tmp_path):
    opened = trained(task)
    cli("export", opened.folder.path, "--format", "onnx", "-o", tmp_path / "model.onnx")
    assert b"site-packages" not in (tmp_path / "model.onnx").read_bytes()
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for rows in (1, 5):
        x = 0.1 * torch.randn(rows, opened.example()[0].shape[1])
        (found,) = session.run(None, {"waveforms": x.numpy()})
        np.testing.assert_allclose(found, opened.model(x).detach(), atol=1e-4)


def test_a_recogniser_takes_any_lengths_and_gives_its_steps(trained, tmp_path):
    opened = trained("asr")
    session = onnxruntime.InferenceSession(*qspeech.export(opened, "onnx", tmp_path / "a.onnx"))
    x, lengths = 0.1 * torch.randn(3, 30_001), torch.tensor([9000, 30_001, 12_345])
    found = session.run(["logits", "steps"], {"waveforms": x.numpy(), "lengths": lengths.numpy()})
    for theirs, ours in zip(found, opened.model(x, lengths), strict=True):
        np.testing.assert_allclose(theirs, ours.detach(), atol=1e-3)
