"""Models before and after `adopt`, a Gram matrix, and adapters on wav2vec 2.0."""

import argparse
import copy
import statistics
from collections.abc import Callable
from functools import partial
from itertools import starmap

import pennylane as qp
import torch
from transformers import Wav2Vec2ForCTC

from qspeech_layers import QuantumKernel, add_adapters, adopt

from .sdk_models import PENNYLANE, QISKIT, Model
from .timing import medians, milliseconds, once, print_table

ROWS = 256


def _step(module: torch.nn.Module, x: torch.Tensor) -> Callable[[], object]:
    leaves, slope = [x, *module.parameters()], torch.randn(ROWS, *module(x[:2]).shape[1:])
    return lambda: torch.autograd.grad(module(x), leaves, slope)


def adopted(models: dict[str, Model]) -> None:
    leads = []

    def row(name: str, model: Model) -> list[object]:
        original, x = model.build(), torch.randn(ROWS, model.n_inputs, requires_grad=True)
        theirs, ours = _step(original, x), _step(adopt(original, x), x)
        # A step of a Qiskit network takes most of a minute, so it is timed once.
        first = once(theirs)
        before, after = (first, *medians(ours)) if first > 5 else medians(theirs, ours, seconds=0.5)
        leads.append(before / after)
        return [name, model.n_qubits, *map(milliseconds, (before, after)), f"{leads[-1]:,.0f}x"]

    print_table(
        ("Model", "Qubits", "Original, ms", "Adopted, ms", "Lead"), starmap(row, models.items())
    )
    print(f"\nLeast {min(leads):,.0f}x, geometric mean {statistics.geometric_mean(leads):,.0f}x")


@torch.no_grad()
def gram() -> None:
    n_qubits, x = 8, torch.randn(1000, 8)

    def row(template: str, embed: Callable[..., object]) -> list[str]:
        @qp.qnode(qp.device("default.qubit", wires=n_qubits))
        def state(x: torch.Tensor) -> object:
            embed(x, range(n_qubits))
            return qp.state()

        def product(states: torch.Tensor) -> torch.Tensor:
            return (states @ states.mH).abs().square()

        kernel, states = QuantumKernel(n_qubits, template=template), state(x)
        torch.testing.assert_close(kernel(x), product(states).float(), atol=1e-4, rtol=0)
        ours, theirs, alone = medians(
            partial(kernel, x), lambda: product(state(x)), partial(product, states.cfloat())
        )
        return [template, *map(milliseconds, (ours, theirs, alone)), f"{theirs / ours:.1f}x"]

    def angles(x: torch.Tensor, wires: range) -> None:
        qp.AngleEmbedding(x.clamp(-3, 3).atan(), wires, "Y")

    headings = ("Gram matrix", "QSpeech, ms", "PennyLane, ms", "The product alone, ms", "Lead")
    print_table(headings, [row("iqp", qp.IQPEmbedding), row("low_qubit", angles)])


def adapters() -> None:
    model = Wav2Vec2ForCTC.from_pretrained("facebook/wav2vec2-base-960h").eval()
    x, own = torch.randn(2, 32000), set(model.state_dict())
    logits = model(x).logits.detach()
    add_adapters(model)
    before, adapted = copy.deepcopy(model.state_dict()), model(x).logits
    adapted.logsumexp(-1).mean().backward()
    torch.optim.AdamW(model.parameters()).step()
    changed = {key for key, value in model.state_dict().items() if not value.equal(before[key])}
    trained = sum(p.numel() for p in model.parameters() if p.requires_grad)
    print(
        f"\nFresh adapters of {trained:,} weights move a logit by at most "
        f"{(adapted - logits).abs().max():.1g}. A step changes {len(changed - own)} of their "
        f"tensors, and {len(changed & own)} of the model's."
    )


def main() -> None:
    parts = {"pennylane": partial(adopted, PENNYLANE), "qiskit": partial(adopted, QISKIT)}
    parts |= {"gram": gram, "adapters": adapters}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="*", choices=list(parts), default=list(parts))
    torch.manual_seed(0)
    for name in parser.parse_args().parts:
        parts[name]()


if __name__ == "__main__":
    main()
