"""The run folder: its files, and its format's version."""

import json
import shutil
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

import safetensors.torch
from pydantic import BaseModel, ValidationError
from torch import Tensor, nn

from ..errors import InputError
from .atomic import replacing, write_json, write_text
from .digests import digest, file_digest
from .text import read_text

FORMAT = 2
_SPEAKER = "speaker:"


class Description(BaseModel):
    """The content of `config.json`.

    Attributes:
        config: The settings.
        facts: What the corpus and training decided: labels, preprocessing, calibration.
        corpus: Where the corpus was, as the default for evaluation.
        fingerprint: A digest of each split's clips and labels.
        weights: A digest of `model.safetensors`, once training has finished.
        seen: A digest of `seen.txt`. Format 1 has none of the fields from here on.
        split_by: For each held-out split, what kept its clips from the training ones.
        source: A digest of the model's code, unless the model is one of QSpeech's own.
        probe: That model's outputs for a fixed input, by which edited code is checked.
    """

    format: int = FORMAT
    task: str
    config: dict[str, Any]
    facts: dict[str, Any]
    corpus: str | None
    fingerprint: dict[str, str]
    versions: dict[str, str]
    weights: str | None = None
    seen: str | None = None
    split_by: dict[str, str] = {}
    source: str | None = None
    probe: list[float] | None = None


def versions() -> dict[str, str]:
    names = "qspeech", "torch", "numba", "lightning"
    return {"python": python_version()} | {name: version(name) for name in names}


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is damaged: {error}") from None


def read_versioned(path: Path) -> dict[str, Any]:
    found = read_json(path)
    stated = found.get("format") if isinstance(found, dict) else None
    if not isinstance(stated, int):
        raise InputError(f"{path} is damaged, or is not QSpeech's: it states no format")
    if stated > FORMAT:
        raise InputError(
            f"{path} has format {stated}, and this QSpeech reads up to {FORMAT}; upgrade it"
        )
    return found


def save_weights(model: nn.Module, path: Path) -> None:
    # Copies, since safetensors refuses tied weights.
    tensors = {
        name: t.detach().cpu().contiguous().clone() for name, t in model.state_dict().items()
    }
    with replacing(path) as file:
        file.write(safetensors.torch.save(tensors))


def read_weights(path: Path) -> dict[str, Tensor]:
    try:
        return safetensors.torch.load_file(path)
    except (safetensors.SafetensorError, OSError) as error:
        raise InputError(f"{path} is missing or damaged: {error}") from None


def load_weights(model: nn.Module, path: Path) -> None:
    try:
        model.load_state_dict(read_weights(path))
    except RuntimeError as error:
        raise InputError(
            f"{path} does not fit the model that the settings describe: {error}"
        ) from None


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.config = self.path / "config.json"
        self.weights = self.path / "model.safetensors"
        self.metrics = self.path / "metrics.json"
        self.seen = self.path / "seen.txt"
        self.logs = self.path / "logs"
        self.checkpoints = self.path / "checkpoints"
        self.last, self.best = self.checkpoints / "last.ckpt", self.checkpoints / "best.safetensors"
        self.evaluations = self.path / "evaluations"
        self.report, self.onnx = self.path / "report.html", self.path / "model.onnx"
        self.qasm, self.fits = self.path / "qasm", self.path / "fits"

    @property
    def replacement(self) -> "RunFolder":
        """Where a run that will overwrite this one is trained."""
        return RunFolder(self.path / ".replacement")

    def take_replacement(self) -> None:
        """Move a finished replacement in. A crash at any point is mended by doing this again."""
        new = self.replacement
        if not new.config.exists() or new.describe().weights is None:
            return
        # Whatever was made from the old weights would be taken for the new ones'.
        for file in (self.report, self.onnx, *self.qasm.glob("*.qasm")):
            file.unlink(missing_ok=True)
        with suppress(OSError):
            self.qasm.rmdir()
        for folder in (
            self.evaluations,
            self.checkpoints,
            *([self.logs] if new.logs.exists() else []),
        ):
            shutil.rmtree(folder, ignore_errors=True)
        for part in (new.logs, new.weights, new.metrics, new.seen, new.config):
            with suppress(FileNotFoundError):
                part.replace(self.path / part.name)
        shutil.rmtree(new.path, ignore_errors=True)

    def describe(self) -> Description:
        self.take_replacement()
        if not self.config.is_file():
            raise InputError(f"{self.path} is not a run folder: it has no {self.config.name}")
        found = read_versioned(self.config)
        try:
            return Description.model_validate(found)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            raise InputError(f"{self.config} is damaged: {place}: {first['msg']}") from None

    def write(self, description: Description) -> None:
        write_json(self.config, description.model_dump())

    def finished(self) -> Description:
        """The description of a run whose weights are whole."""
        description = self.describe()
        if description.weights is None:
            raise InputError(f"{self.path} has not finished training; continue it with --resume")
        if file_digest(self.weights) != description.weights:
            raise InputError(f"{self.weights} is damaged, or is not the file that this run wrote")
        return description

    def history(self) -> list[dict[str, float]]:
        """One record for each epoch."""
        found = read_json(self.metrics)
        if not (isinstance(found, dict) and found.get("history")):
            raise InputError(f"{self.metrics} is damaged: it has no history")
        return found["history"]

    def write_seen(self, clips: Iterable[str], speakers: Iterable[str]) -> str:
        """Store the digests of what training and validation use, and return the list's own."""
        entries = sorted({*clips, *(_SPEAKER + speaker for speaker in speakers)})
        write_text(self.seen, "\n".join(entries) + "\n")
        return digest(entries)

    def _seen(self) -> list[str]:
        entries, stated = read_text(self.seen).split(), self.describe().seen
        if not entries or stated not in (None, digest(entries)):
            raise InputError(f"{self.seen} is damaged, so training clips could pass for test clips")
        return entries

    def seen_clips(self) -> set[str]:
        """The digests of the clips that training or validation used."""
        return {entry for entry in self._seen() if not entry.startswith(_SPEAKER)}

    def seen_speakers(self) -> set[str]:
        """The digests of their speakers' names."""
        return {e.removeprefix(_SPEAKER) for e in self._seen() if e.startswith(_SPEAKER)}
