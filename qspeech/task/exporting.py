"""A run as an ONNX model, or its circuits as OpenQASM 3."""

from pathlib import Path
from typing import Any

import torch

from ..errors import InputError
from ..storage import onnx, qasm
from ..storage.atomic import check_replaceable, write_text
from .loading import opened
from .models import circuits_of
from .run import Run


def _write_qasm(run: Run, out: Path | None, overwrite: bool) -> list[Path]:
    folder = out or run.folder.qasm
    texts = {
        folder / f"{name}.{number}.qasm": qasm.to_qasm(vqc.circuit, weights)
        for name, vqc in circuits_of(run.model).items()
        for number, weights in enumerate(torch.atleast_2d(vqc.flat_weights()).tolist())
    }
    if not texts:
        raise InputError(f"the model in {run.folder.path} has no circuits")
    for path in texts:
        check_replaceable(path, overwrite, qasm.MARK)
    for path, text in texts.items():
        write_text(path, text)
    return list(texts)


def _write_onnx(run: Run, out: Path | None, overwrite: bool) -> list[Path]:
    path = out or run.folder.onnx
    if path.suffix.lower() != ".onnx":
        raise InputError(f"{out} must end in .onnx")
    check_replaceable(path, overwrite, onnx.MARK)
    with run.use("native"):
        onnx.write_onnx(path, run.exportable())
    return [path]


def export(
    run: str | Path | Run,
    format: str,
    out: str | Path | None = None,
    *,
    model: Any = None,
    overwrite: bool = False,
) -> list[Path]:
    """Write a run as "onnx" or "qasm", and return the files.

    Args:
        run: A run or its folder.
        format: "onnx" for the model, with a dynamic batch; "qasm" for one file a circuit.
        out: The ONNX file, or the folder of QASM files. By default, inside the run folder.
        model: As for `load`.
        overwrite: Replace a file even if it is not an earlier export.
    """
    writers = {"onnx": _write_onnx, "qasm": _write_qasm}
    if format.lower() not in writers:
        raise InputError(f"format must be onnx or qasm, got {format!r}")
    return writers[format.lower()](opened(run, model), Path(out) if out else None, overwrite)
