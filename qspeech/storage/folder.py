"""The run folder: its files, and its format's version."""

import json
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

import safetensors.torch
from pydantic import BaseModel, ValidationError
from torch import Tensor, nn

from ..errors import InputError
from .atomic import replacing, write_json
from .digests import file_digest
from .text import read_text

FORMAT = 1


class Description(BaseModel):
    """The content of `config.json`.

    Attributes:
        config: The settings.
        facts: What the corpus and training decided: labels, preprocessing, calibration.
        corpus: Where the corpus was, as the default for evaluation.
        fingerprint: A digest of each split's clips and labels.
        weights: A digest of `model.safetensors`, once training has finished.
    """

    format: int = FORMAT
    task: str
    config: dict[str, Any]
    facts: dict[str, Any]
    corpus: str | None
    fingerprint: dict[str, str]
    versions: dict[str, str]
    weights: str | None = None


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
    tensors = {name: t.detach().cpu().contiguous() for name, t in model.state_dict().items()}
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

    def describe(self) -> Description:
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

    def seen_clips(self) -> set[str]:
        """The digests of the clips that training or validation used."""
        return set(read_text(self.seen).split())
