"""The importer of QNodes and of `TorchLayer`."""

import inspect
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pennylane as qp
import torch
from torch import Tensor

from qspeech_core import Circuit, CircuitError, Imported, Input, LayerForm, Weight, whole_number

from ._import_tape import TapeReader
from ._tracing import Tracer

_EXACT_DEVICES = ("default.qubit", "default.mixed", "reference.qubit", "lightning.")


def import_pennylane(
    source: Any,
    n_inputs: int | None = None,
    weight_shapes: Mapping[str, Any] | None = None,
    batched: bool | None = None,
) -> Imported:
    """A QNode or a `TorchLayer`.

    Args:
        source: The QNode or the layer.
        n_inputs: The length of one row of inputs.
        weight_shapes: The shape of each of the QNode's weight arguments, as for `TorchLayer`.
        batched: Whether the QNode is written for a batch of rows, or for one. By default, one row
            is tried first.
    """
    is_layer = isinstance(source, qp.qnn.TorchLayer)
    if not (is_layer or isinstance(source, qp.QNode)):
        raise CircuitError(f"PennyLane's {type(source).__name__} is no QNode and no TorchLayer")
    if is_layer and weight_shapes is not None:
        raise CircuitError("a TorchLayer has its own weight_shapes")
    qnode = source.qnode if is_layer else source
    _check_exact(qnode)
    given = {n: w.shape for n, w in source.qnode_weights.items()} if is_layer else weight_shapes
    shapes = {name: _shape(name, size) for name, size in (given or {}).items()}
    input_name = source.input_arg if is_layer else _input_name(qnode, shapes, n_inputs)
    if input_name is not None and n_inputs is None:
        raise CircuitError(
            f"the length of a row of {input_name!r} is unknown; give import_circuit n_inputs=, "
            "or give adopt an example input that reaches this layer"
        )
    call = _Call(qnode, input_name, whole_number("n_inputs", n_inputs or 0, 0), shapes, False)
    failures = []
    for is_batched in (False, True) if batched is None else (batched,):
        # Some templates take only rows of length 1, and others skip normalising such a row.
        for length in (0.9, 1.0):
            try:
                imported = replace(call, batched=is_batched).trace(length)
            except CircuitError:
                raise
            except Exception as error:
                failures.append(error)
            else:
                return imported
    raise CircuitError(
        f"the QNode fails on torch tensors of {call.n_inputs} inputs and weights {shapes}, which "
        f"need gradients: {type(failures[0]).__name__}: {failures[0]}"
    ) from failures[0]


def _check_exact(qnode: Any) -> None:
    device = qnode.device
    if qnode.shots:
        shots = qnode.shots.total_shots
        raise CircuitError(
            f"the QNode's own shots={shots} would be dropped; remove them, and run on "
            f"get_backend(shots={shots})"
        )
    if not device.name.startswith(_EXACT_DEVICES) or getattr(device, "readout_err", None):
        raise CircuitError(
            f"the QNode's device {device.name} may have noise or shots of its own, which would be "
            'dropped; build it on default.qubit, and run on get_backend("pennylane", device=…)'
        )


def _shape(name: str, size: Any) -> tuple[int, ...]:
    sizes = size if isinstance(size, Iterable) else () if size == 1 else (size,)
    return tuple(whole_number(f"a size of the weights {name!r}", each, 0) for each in sizes)


def _input_name(qnode: Any, shapes: Mapping[str, Any], n_inputs: int | None) -> str | None:
    others = [p for p in inspect.signature(qnode.func).parameters.values() if p.name not in shapes]
    named = [p for p in others if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    left = [p.name for p in named if p.default is p.empty or p.name == "inputs"]
    if len(left) > 1:
        raise CircuitError(
            f"a QNode has one argument for its inputs; give weight_shapes for all but one of {left}"
        )
    if n_inputs and not left:
        raise CircuitError("n_inputs is given, but the QNode has no argument left for inputs")
    return left[0] if left else None


@dataclass(frozen=True)
class _Call:
    """How a QNode is called."""

    qnode: Any
    input_name: str | None
    n_inputs: int
    shapes: dict[str, tuple[int, ...]]
    batched: bool

    @property
    def n_weights(self) -> int:
        return sum(map(math.prod, self.shapes.values()))

    def _arguments(self, inputs: Tensor, weights: Tensor) -> dict[str, Tensor]:
        parts = weights.split([math.prod(shape) for shape in self.shapes.values()])
        named = {n: p.reshape(s) for (n, s), p in zip(self.shapes.items(), parts, strict=True)}
        return named | ({self.input_name: inputs} if self.input_name else {})

    def trace(self, length: float) -> Imported:
        """Trace at a row of this length."""
        generator = torch.Generator().manual_seed(0)
        with torch.inference_mode(False), torch.enable_grad():
            x, w = (
                0.1 + 0.8 * torch.rand(size, generator=generator, dtype=torch.float64, device="cpu")
                for size in (self.n_inputs, self.n_weights)
            )
            tracer = Tracer()
            x = tracer.follow(x * length / x.norm(), list(map(Input, range(self.n_inputs))))
            w = tracer.follow(w, list(map(Weight, range(self.n_weights))))
            with tracer:
                arguments = self._arguments(x[None] if self.batched else x, w)
                tapes, _ = qp.workflow.construct_batch(self.qnode, level="user")(**arguments)
                if len(tapes) != 1:
                    raise CircuitError(
                        f"the QNode's transforms make {len(tapes)} circuits, and we import one"
                    )
                (tape,) = tapes
                reader = TapeReader(tracer, _wires(self.qnode.device, tape))
                gates = list(reader.gates(tape.operations))
                measurement = reader.measurement(tape.measurements)
            with qp.queuing.AnnotatedQueue():
                returned = self.qnode.func(**arguments)
        sizes = {"n_inputs": self.n_inputs, "n_weights": self.n_weights}
        circuit = Circuit.from_gates(len(reader.qubit), gates, measurement, **sizes)
        form = self._form(returned, circuit.n_outputs)
        return Imported(circuit, self.evaluate, reader.loads_as_given, form)

    def _form(self, returned: Any, n_outputs: int) -> LayerForm:
        """`TorchLayer` stacks the items of a tuple in front of the batch, and joins a list's."""
        names = tuple(self.shapes)
        if isinstance(returned, tuple) and len(returned) > 1:
            return LayerForm(names, (len(returned), n_outputs // len(returned)), batch_axis=1)
        is_a_number = isinstance(returned, qp.measurements.ExpectationMP)
        return LayerForm(names, () if is_a_number else (n_outputs,))

    def evaluate(self, inputs: Tensor, weights: Tensor) -> Tensor:
        # Its own device may have no gradients for a batch, or may count or keep its calls.
        device = qp.device("default.qubit", wires=self.qnode.device.wires)
        qnode = self.qnode.update(
            device=device, diff_method="backprop", interface="torch", device_vjp=False
        )

        def outputs(x: Tensor, rows: int) -> Tensor:
            results = qp.pytrees.flatten(qnode(**self._arguments(x, weights)))[0]
            return torch.cat([torch.as_tensor(result).reshape(rows, -1) for result in results], 1)

        if self.batched:
            return outputs(inputs, len(inputs))
        return torch.cat([outputs(row, 1) for row in inputs])


def _wires(device: Any, tape: Any) -> list[Any]:
    if device.wires is not None:
        return list(device.wires)
    are_numbers = all(isinstance(wire, int) for wire in tape.wires)
    return sorted(tape.wires) if are_numbers else list(tape.wires)
