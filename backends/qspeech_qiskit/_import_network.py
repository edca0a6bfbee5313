"""The importer of Qiskit Machine Learning's networks, and of the `TorchConnector` around one."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from qiskit.primitives import StatevectorEstimator
from qiskit_machine_learning.connectors import TorchConnector
from qiskit_machine_learning.neural_networks import EstimatorQNN, SamplerQNN

from qspeech_core import CircuitError, Imported, LayerForm, assign_roles

from ._import_circuit import imported


def import_network(source: Any, n_inputs: int | None = None, batched: bool = True) -> Imported:
    """A `TorchConnector`, an `EstimatorQNN` or a `SamplerQNN`.

    `adopt` gives every importer the two options. A network takes one row or a batch alike.
    """
    network = source.neural_network if isinstance(source, TorchConnector) else source
    if not isinstance(network, EstimatorQNN | SamplerQNN):
        raise CircuitError(f"{type(network).__name__} is no EstimatorQNN and no SamplerQNN")
    if getattr(source, "sparse", False):
        raise CircuitError("a sparse output cannot be imported; give sparse=False")
    if n_inputs not in (None, network.num_inputs):
        raise CircuitError(f"the network takes {network.num_inputs} inputs, got {n_inputs}")
    circuit = network.circuit
    names = [parameter.name for parameter in circuit.parameters]
    roles = assign_roles(names, network.input_params, network.weight_params)
    form = LayerForm(
        ("weight",),
        tuple(network.output_shape),
        input_gradients=network.input_gradients,
        dtype=torch.float32,
    )
    if isinstance(network, EstimatorQNN):
        _check_estimator(network)
        return replace(imported(circuit, roles, list(network.observables)), layer=form)
    _check_sampler(network)
    measured = circuit if circuit.num_clbits else circuit.measure_all(inplace=False)
    found = imported(measured, roles, None)
    return replace(found, layer=replace(form, bins=_bins(network, found.circuit.n_outputs)))


def _is_exact(primitive: Any) -> bool:
    """Qiskit Machine Learning's own primitives say so here, and then ignore any precision."""
    return getattr(primitive, "_exact_mode", False)


def _check_estimator(network: Any) -> None:
    estimator, kind = network.estimator, type(network.estimator)
    if _is_exact(estimator):
        return
    is_aer = kind.__module__.startswith("qiskit_aer.")
    is_clean_aer = is_aer and not (
        estimator.options.backend_options or estimator.options.run_options
    )
    if not (isinstance(estimator, StatevectorEstimator) or is_clean_aer):
        raise CircuitError(
            f"the network's {kind.__name__} may have noise or shots of its own, which would be "
            "dropped; leave estimator= out, and give the backend noise=, qpu= or shots="
        )
    if precision := network.default_precision:
        raise CircuitError(
            f"the network's default_precision={precision} is noise of its own, which would be "
            f"dropped; set it to 0, and run on get_backend(shots={round(precision**-2)})"
        )


def _check_sampler(network: Any) -> None:
    if not _is_exact(network.sampler):
        raise CircuitError(
            f"the network's {type(network.sampler).__name__} has shots of its own, which would be "
            "dropped; leave sampler= out, and give the backend shots="
        )


def _bins(network: Any, n_outcomes: int) -> tuple[int, ...] | None:
    """Where `interpret` puts each outcome, unless each stays where it is."""
    shape = network.output_shape
    places = (np.atleast_1d(network.interpret(outcome)) for outcome in range(n_outcomes))
    bins = tuple(int(np.ravel_multi_index(tuple(place), shape)) for place in places)
    return None if bins == tuple(range(np.prod(shape))) else bins
