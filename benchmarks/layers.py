"""Forward plus backward of each layer and model, beside its classical twin."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pennylane as qp
import torch
from torch import Tensor, nn

from qspeech.tts.spectrogram import HOP, MelCodec
from qspeech_core import Backend, Capabilities, Circuit, Executable, Input
from qspeech_layers import QGRU, QLSTM, LowQubitVQC, QAttention, QConv1d, QConv2d, set_backend
from qspeech_models import (
    M5,
    QM5,
    DurationTTS,
    MelClassifier,
    QTacotron,
    QTransformerTTS,
    Synthesizer,
    Tacotron,
    TransformerTTS,
)

from .timing import medians, milliseconds, print_table


class Backpropagated(Executable):
    """How the layer would be written on PennyLane: one broadcast QNode, differentiated by torch."""

    def __init__(self, circuit: Circuit) -> None:
        kinds = {"ry": qp.RY, "rz": qp.RZ, "cx": qp.CNOT}

        @qp.qnode(qp.device("default.qubit"), interface="torch", diff_method="backprop")
        def node(x: Tensor, w: Tensor) -> list[Any]:
            for gate in circuit.gates:
                source = x if isinstance(gate.angle, Input) else w
                angle = [] if gate.angle is None else [source[..., gate.angle.index]]
                kinds[gate.name](*angle, wires=gate.qubits)
            return [qp.expval(qp.Z(qubit)) for qubit in range(circuit.n_qubits)]

        self.node = node

    def forward(self, inputs: Tensor, weights: Tensor) -> Tensor:
        shared = weights[0] if len(weights) == 1 else weights.repeat_interleave(inputs.shape[1], 0)
        return (
            torch.stack(self.node(inputs.flatten(0, 1), shared), -1)
            .float()
            .view(*inputs.shape[:2], -1)
        )


class BatchedPennyLane(Backend):
    capabilities = Capabilities(differentiable=True)

    def compile(self, circuit: Circuit) -> Executable:
        return Backpropagated(circuit)


def step(
    module: nn.Module, inputs: tuple[Tensor, ...], optimise: bool = False
) -> Callable[[], None]:
    optimiser = torch.optim.AdamW(module.parameters(), 1e-4, fused=True)

    def call() -> None:
        output = module(*inputs)
        (output[0] if isinstance(output, tuple) else output).square().mean().backward()
        if optimise:
            optimiser.step()
        optimiser.zero_grad()

    return call


def layer_rows() -> Iterator[list[str]]:
    sequences = (100, 32, 256), (100, 1, 256), (2000, 4, 256)
    cases = [
        (LowQubitVQC, nn.Linear, (256, 256), [(3200, 256), (1, 256)]),
        (QConv1d, nn.Conv1d, (64, 64, 3), [(32, 64, 500), (1, 64, 500), (4, 64, 2000)]),
        (QConv2d, nn.Conv2d, (32, 32, 3), [(32, 32, 40, 50), (1, 32, 40, 50)]),
        (QAttention, nn.MultiheadAttention, (256, 4), sequences),
        (QGRU, nn.GRU, (256, 256), sequences),
        (QLSTM, nn.LSTM, (256, 256), sequences),
        (QLSTM, nn.LSTM, (160, 32), [(200, 32, 160), (20, 1, 160)]),
        # The last of these sizes is the number of groups.
        (QConv1d, nn.Conv1d, (48, 48, 5, 1, 0, 1, 48), [(16, 48, 1000), (1, 48, 50)]),
    ]
    for quantum, classical, sizes, shapes in cases:
        for shape in shapes:
            layer, inputs = quantum(*sizes), (torch.randn(shape, requires_grad=True),)
            inputs *= 3 if quantum is QAttention else 1
            ours, twin = medians(step(layer, inputs), step(classical(*sizes), inputs))
            cells = [
                f"{quantum.__name__}{sizes}",
                str(shape),
                milliseconds(ours),
                f"{ours / twin:.2f}x",
            ]
            if shape != shapes[0]:
                yield [*cells, "", ""]
                continue
            bare = step(quantum(*sizes, control="identity"), inputs)
            with set_backend(layer, BatchedPennyLane()):
                slow = medians(step(layer, inputs))[0]
            ours, without = medians(step(layer, inputs), bare)
            # A recurrent control runs the torch cell, and so is no part of the layer's own time.
            share = "" if quantum in (QGRU, QLSTM) else f"{without / ours:.0%}"
            yield [*cells, f"{slow / ours:.0f}x", share]


def model_rows() -> Iterator[list[str]]:
    def speech(batch: int, symbols: int, frames: int) -> tuple[Tensor, ...]:
        text, mel = torch.randint(2, 30, (batch, symbols)), torch.randn(batch, frames, 80)
        return text, torch.full([batch], symbols), mel, torch.full([batch], frames)

    clips, small, paper = (torch.randn(64, 8000),), speech(16, 20, 120), speech(2, 100, 560)
    wide, mel = {"n_circuits": 16}, {"stem_blocks": 1, "warp": 0.15, "masks": 0.1}
    cases = [
        ("QM5, default", partial(QM5, n_circuits=8), M5, (35,), clips),
        ("QM5, paper", QM5, M5, (35,), clips),
        (
            "MelClassifier",
            partial(MelClassifier, n_circuits=8, **mel),
            partial(MelClassifier, classical=True, **mel),
            (35,),
            (torch.randn(32, 16000),),
        ),
        (
            "The duration voice",
            partial(DurationTTS, n_circuits=24),
            partial(DurationTTS, classical=True),
            (34,),
            (*small[:2], torch.full((16, 20), 6)),
        ),
        (
            "QTacotron, small",
            partial(QTacotron, output_blocks=False, **wide),
            Tacotron,
            (34, 80, 128, 4, 4),
            small,
        ),
        (
            "QTacotron, default",
            partial(QTacotron, output_blocks=False, **wide),
            Tacotron,
            (34,),
            speech(8, 100, 560),
        ),
        ("QTacotron, paper", QTacotron, Tacotron, (34, 80, 256, 2, 16, False), paper),
        (
            "QTransformerTTS, small",
            partial(QTransformerTTS, **wide),
            TransformerTTS,
            (34, 80, 128, 4, 2, 4),
            small,
        ),
        (
            "QTransformerTTS, paper",
            partial(QTransformerTTS, head_blocks=True),
            TransformerTTS,
            (34,),
            paper,
        ),
    ]
    for name, quantum, classical, sizes, inputs in cases:
        ours, twin = medians(
            *(step(kind(*sizes), inputs, True) for kind in (quantum, classical)), seconds=3
        )
        yield [name, milliseconds(ours), milliseconds(twin), f"{ours / twin:.2f}x"]


def synthesis_rows() -> Iterator[list[str]]:
    """Untrained models, which cost what trained ones do, say one sentence of 6.5 s."""
    codec, text = MelCodec(22050, 80), (torch.randint(2, 30, (1, 100)), torch.tensor([100]))

    @torch.no_grad()
    def say(model: Synthesizer) -> None:
        codec.decode(model.infer(*text, 560, until_cap=True)[0].mel[0].numpy())

    for model in (QTacotron(34, location=False), QTransformerTTS(34, head_blocks=True)):
        (seconds,) = medians(partial(say, model.eval()))
        yield [type(model).__name__, f"{seconds / (560 * HOP / codec.rate):.2f}"]


def main() -> None:
    torch.manual_seed(0)
    print_table(
        ("Layer", "Input", "ms", "Of the twin's time", "Lead over PennyLane", "Classical share"),
        layer_rows(),
    )
    print_table(("Training step", "ms", "Twin, ms", "Of the twin's time"), model_rows())
    print_table(("At the paper's size, with the vocoder", "Real-time factor"), synthesis_rows())


if __name__ == "__main__":
    main()
