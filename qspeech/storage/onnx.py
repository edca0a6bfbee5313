"""A model as an ONNX file."""

import json
import logging
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from qspeech_core import require_extra

from ..errors import InputError
from .atomic import replacing

MARK = b"\n\x04rate\x12"
"""What tells our files from the user's own: the entry "rate" of their metadata."""


@dataclass
class Exportable:
    """A module as it is exported. Its first axis is the batch.

    Attributes:
        inputs: An example of each input, by name, with a batch of more than one.
        metadata: What a user of the file needs beside it, such as the labels and the rate.
        varies_in_length: Whether the first input's second axis is dynamic too.
        more_outputs: The names of any outputs after the first.
        length_axis: The name of that second axis.
    """

    module: nn.Module
    inputs: dict[str, Tensor]
    metadata: dict[str, Any]
    output: str = "logits"
    varies_in_length: bool = False
    more_outputs: tuple[str, ...] = ()
    length_axis: str = "samples"


def write_onnx(path: Path, model: Exportable) -> None:
    require_extra("onnx", "onnx", "onnxscript")
    axes: list[dict[int, str]] = [{0: "batch"} for _ in model.inputs]
    if model.varies_in_length:
        axes[0][1] = model.length_axis
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        try:
            program = torch.onnx.export(
                model.module,
                tuple(model.inputs.values()),
                input_names=list(model.inputs),
                output_names=[model.output, *model.more_outputs],
                dynamic_shapes=axes,
                verbose=False,
            )
        except torch.onnx.OnnxExporterError as error:
            cause = str(error.__cause__ or error).strip().splitlines()[0]
            raise InputError(f"torch cannot export this model to ONNX: {cause}") from error
    assert program is not None
    program.model.metadata_props.update({k: json.dumps(v) for k, v in model.metadata.items()})
    # The exporter's notes on each node hold stack traces, with the paths of this computer.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    with replacing(path) as file:
        file.write(program.model_proto.SerializeToString())
