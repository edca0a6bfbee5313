"""Every CUDA check and benchmark. It needs torch, Triton, numba and pluggy, and no install."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec

import torch
from torch import Tensor, nn
from torch.testing import assert_close

from qspeech_core import Measurement, lower, run
from qspeech_layers import QGRU, LowQubitVQC, QConv1d
from qspeech_native import NativeBackend
from qspeech_native._executable import ExactExecutable

from .cases import GROUPS, Case
from .timing import medians, milliseconds, print_table

CASES = [case for group in GROUPS.values() for case in group]
Function = Callable[[Tensor, Tensor], Tensor]


def _arguments(case: Case, device: str, dtype: torch.dtype = torch.float32) -> list[Tensor]:
    circuit, generator = case.circuit, torch.Generator().manual_seed(1)
    shapes = (case.rows, circuit.n_inputs), (circuit.n_weights,), (case.rows, circuit.n_outputs)
    drawn = (torch.randn(shape, generator=generator, device="cpu") for shape in shapes)
    x, w, slope = (tensor.to(device, dtype) for tensor in drawn)
    return [x.requires_grad_(), w.requires_grad_(), slope / case.rows**0.5]


def _results(function: Function, x: Tensor, w: Tensor, slope: Tensor) -> list[Tensor]:
    y = function(x, w)
    return [y, *torch.autograd.grad(y, (x, w), slope)]


def _ways(case: Case) -> tuple[Function, dict[str, Function]]:
    """What a user gets, and every executor that can run on a GPU."""
    executable = ExactExecutable(lower(case.circuit, case.noise, any_gate=True))
    in_torch = executable.in_torch(on_cpu=False)
    ways = {"plain torch": in_torch.portable}
    return executable.forward, ways | {method.plan.name: way for method, way in executable.fused}


def check_executors(case: Case, device: str) -> None:
    usual, ways = _ways(case)
    expected = _results(usual, *_arguments(case, "cpu", torch.float64))
    for way in (usual, *ways.values()):
        for dtype, tolerance in ((torch.float32, 1e-4), (torch.float64, 1e-9)):
            found = [
                each.cpu().double() for each in _results(way, *_arguments(case, device, dtype))
            ]
            assert_close(found, expected, atol=tolerance, rtol=tolerance)


def check_shots(device: str) -> None:
    case = Case(4, 2, 4096)
    x, w, _ = _arguments(case, device)
    for circuit in (case.circuit, case.circuit.measuring(Measurement.probabilities())):
        exact, sampled = (run(circuit, x, w, NativeBackend(shots=n)) for n in (None, 1024))
        variance = exact * (1 - exact) if circuit.measurement.strings is None else 1 - exact**2
        ratio = (sampled - exact).square().sum() / (variance / 1024).sum()
        assert sampled.device == x.device and 0.9 < ratio < 1.1, ratio


def check_graph_capture(case: Case) -> None:
    """Capture fails if a step waits for the host."""
    step = partial(_results, _ways(case)[0], *_arguments(case, "cuda"))
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        expected = [each.detach() for each in step()]
    with torch.cuda.graph(graph, stream=stream):
        found = step()
    graph.replay()
    assert_close(found, expected, atol=1e-4, rtol=1e-4)


def _timed(device: str, *steps: Callable[[], object]) -> list[float]:
    def waiting(step: Callable[[], object]) -> None:
        step()
        torch.get_device_module(device).synchronize()

    return medians(*(partial(waiting, step) for step in steps), seconds=0.3)


def _peers(case: Case) -> list[Function]:
    if case.noisy or not (find_spec("fastqml") and find_spec("torq")):
        return []
    from .torch_peers import fastqml

    return [fastqml(case, fused) for fused in (True, False)]


def circuit_rows(cases: list[Case], device: str) -> Iterator[list[str]]:
    for case in cases:
        (usual, ways), arguments = _ways(case), _arguments(case, device)
        steps = (partial(_results, way, *arguments) for way in (usual, ways["plain torch"]))
        ours, plain = _timed(device, *steps)
        with torch.device(device):
            peers = _timed(device, *(partial(_results, peer, *arguments) for peer in _peers(case)))
        lead = f"{min(peers) / ours:.1f}x" if peers else "–"
        times = map(milliseconds, (ours, plain, min(peers, default=None)))
        yield [str(case) + ", noisy" * case.noisy, *times, lead]


def layer_rows(device: str) -> Iterator[list[str]]:
    def step(layer: nn.Module, x: Tensor) -> None:
        outputs = layer(x)
        (outputs[0] if isinstance(outputs, tuple) else outputs).sum().backward()

    options = {"template": Case(4, 1, 1).circuit, "backend": NativeBackend(), "device": device}
    for quantum, twin, sizes, shape in (
        (LowQubitVQC, nn.Linear, (256, 256), (3200, 256)),
        (QConv1d, nn.Conv1d, (64, 64, 3), (32, 64, 500)),
        (QGRU, nn.GRU, (256, 256), (100, 32, 256)),
    ):
        x = torch.randn(shape, device=device)
        layers = quantum(*sizes, **options), twin(*sizes, device=device)
        ours, theirs = _timed(device, *(partial(step, layer, x) for layer in layers))
        yield [f"{quantum.__name__}{sizes}", milliseconds(ours), f"{ours / theirs:.2f}x"]


def main() -> None:
    if not torch.cuda.is_available():
        raise SystemExit("torch finds no CUDA device.")
    # A kernel that fails its own check would only warn, and leave plain torch to pass these.
    warnings.filterwarnings("error", "the Triton kernel")
    for case in CASES:
        check_executors(case, "cuda")
    check_shots("cuda")
    for case in (Case(4, 1, 64), Case(5, 3, 64, reuploading=True), Case(12, 3, 4)):
        check_graph_capture(case)
    print(f"All checks pass on {torch.cuda.get_device_name()}.")
    headings = "Qubits, depth, rows", "ms", "Plain torch, ms", "fastQML, ms", "Lead"
    print_table(headings, circuit_rows(CASES, "cuda"))
    print_table(("Layer", "ms", "Of the twin's time"), layer_rows("cuda"))


if __name__ == "__main__":
    main()
