"""A trained model with its settings, as `qspeech.load` gives it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import torch
from torch import Tensor, nn

from qspeech_core import Backend, Noise, Usage, get_backend
from qspeech_layers import VQC, set_backend

from ..data.clips import SPLITS, Clip
from ..errors import InputError
from ..storage.folder import Description, RunFolder, load_weights
from .config import Config
from .hooks import run_type
from .processes import shared_out

Result = TypeVar("Result")


def choose_backend(backend: str | Backend | None = None, **options: Any) -> Backend:
    """`get_backend`, for options that may be unset and for noise given as text."""
    given = {
        name: value for name, value in options.items() if value is not None and value is not False
    }
    given = {name: value for name, value in given.items() if str(value).lower() != "none"}
    if isinstance(given.get("noise"), str):
        given["noise"] = Noise.parse(given["noise"])
    return get_backend(backend or "native", **given)


class Run(ABC):
    """A run folder, opened.

    Attributes:
        model: The torch module, in eval mode.
        config: The settings it was trained with.
        facts: What the corpus and training decided: labels, preprocessing, calibration.
    """

    config_type: ClassVar[type[Config]]
    metric: ClassVar[str]
    """The key of the headline figure in what `evaluate` returns."""
    unit: ClassVar[str]
    needed_facts: ClassVar[tuple[str, ...]]
    higher_is_better: ClassVar[bool] = False
    writes_files: ClassVar[bool] = True

    def __init__(self, folder: RunFolder, description: Description) -> None:
        self.folder, self.description, self.facts = folder, description, description.facts
        self.task = description.task
        self.config: Any = self.config_type.checked(description.config)
        self.model: Any = self.build().eval()

    @abstractmethod
    def build(self) -> nn.Module:
        """The untrained model."""

    @abstractmethod
    def example(self) -> tuple[Tensor, ...]:
        """The model's arguments for one `unit` of audio."""

    @abstractmethod
    def clips(self, data: Path, split: str, limit: int | None) -> list[Clip]:
        """The clips of a corpus to evaluate on."""

    @abstractmethod
    def infer(self, clips: Sequence[Clip]) -> list[Any]:
        """The model's output for each clip."""

    @abstractmethod
    def measure(self, clips: list[Clip], outputs: list[Any], out: Path | None) -> dict[str, Any]:
        """The metrics of these outputs. Files that go with them are written in `out`."""

    def predict(self, files: Any) -> list[dict[str, Any]]:
        """A "file", "label" and "score" for a file, a folder's files, or a list of either."""
        raise InputError(f"a {self.task} run does not predict; use synthesize")

    @property
    def device(self) -> torch.device:
        return next(self.model.parameters()).device

    @property
    def backend(self) -> Backend | None:
        """Where the circuits run. None for a model that has none."""
        return next((m.backend for m in self.model.modules() if isinstance(m, VQC)), None)

    def use(self, backend: str | Backend | None = None, **options: Any) -> ExitStack:
        """Switch backend, as `set_backend` does. `noise` may be text such as "readout=0.02"."""
        return set_backend(self.model, choose_backend(backend, **options))

    def cost(self, work: Callable[[], object]) -> Usage:
        """What `work` would use on this run's backend. Nothing is executed."""
        if self.backend is None:
            return Usage()
        with self.backend.dry_run() as usage, torch.no_grad():
            work()
        return usage

    def example_cost(self) -> Usage:
        """What one `unit` of audio would use. It also shows whether the circuits can run at all."""
        return self.cost(lambda: self.model(*(part.to(self.device) for part in self.example())))

    @property
    def rehearsing(self) -> bool:
        return self.backend is not None and self.backend.rehearsing

    @property
    def budgeted(self) -> bool:
        """Whether shots are held to a budget. A remote device's always are."""
        backend = self.backend
        return backend is not None and backend.budget.binding

    def within_budget(self, work: Callable[[], Result]) -> Result:
        """Do `work` without gradients, unless the whole of it would pass the budget."""
        backend = self.backend
        if backend and self.budgeted and not self.rehearsing:
            backend.budget.require(self.cost(work))
        with torch.no_grad():
            return work()

    def evaluation_clips(
        self, data: str | Path | None = None, split: str = "test", limit: int | None = None
    ) -> list[Clip]:
        """The clips that `evaluate` uses for these arguments."""
        if split not in SPLITS:
            raise InputError(f"split must be test, validation or train, got {split!r}")
        corpus = data or self.description.corpus
        if corpus is None or not Path(corpus).exists():
            which = f"{data} does not exist" if data else "this run's corpus is not where it was"
            raise InputError(f"{which}; give the corpus with --data")
        return self.clips(Path(corpus), split, limit)

    def dry_run(
        self, data: str | Path | None = None, *, split: str = "test", limit: int | None = None
    ) -> Usage:
        """The circuits, shots and jobs that `evaluate` would use."""
        return self.cost(partial(self.infer, self.evaluation_clips(data, split, limit)))

    def evaluate(
        self,
        data: str | Path | None = None,
        *,
        split: str = "test",
        limit: int | None = None,
        out: str | Path | None = None,
    ) -> dict[str, Any]:
        """Measure the model on held-out clips. Rates are fractions.

        Args:
            data: A corpus. By default, the one it was trained on.
            split: "test", "validation" or "train".
            limit: The size of a class-stratified sample, the same on every backend.
            out: A folder for the score file, or for speech samples and their plots.
        """
        clips = self.evaluation_clips(data, split, limit)
        if out is not None and self.writes_files:
            # A folder that cannot be written must not come to light only after hours of work.
            Path(out).mkdir(parents=True, exist_ok=True)
        outputs = self.within_budget(partial(shared_out, clips, self.infer))
        metrics = self.measure(clips, outputs, None if out is None else Path(out))
        return {
            "task": self.task,
            "split": split,
            "clips": len(clips),
            **metrics,
            **self.provenance(),
        }

    def provenance(self) -> dict[str, Any]:
        """How the circuits were run. It goes with every result."""
        backend = self.backend
        if backend is None:
            return {"backend": "none (no circuits)"}
        noise = {
            name: value for name, value in vars(backend.noise).items() if value and value != (0, 0)
        }
        found: dict[str, Any] = {"backend": backend.label, "simulated": not backend.remote}
        found |= {"qpu": backend.qpu, "noise": noise, "shots": backend.shots}
        found |= {"mitigate": list(backend.mitigate), "surrogate": backend.surrogate}
        if backend.surrogate:
            found["surrogate_error"] = backend.surrogate_error
        return found | ({"usage": vars(backend.usage)} if backend.usage.evaluations else {})


def load(path: str | Path, backend: str | Backend | None = None, **options: Any) -> Run:
    """Open a run folder. No pickled code is run.

    Args:
        path: The folder.
        backend: A backend or its name. By default, exact `native`.
        **options: The options of `get_backend`.
    """
    folder = RunFolder(path)
    description = folder.finished()
    try:
        # Opening a run must not move the caller's random stream.
        with torch.random.fork_rng([]):
            run = run_type(description.task)(folder, description)
    except (KeyError, TypeError) as error:
        raise InputError(f"{folder.config} is damaged: {error!r}") from None
    if missing := set(run.needed_facts) - description.facts.keys():
        raise InputError(f"{folder.config} is damaged: it has no {min(missing)!r}")
    load_weights(run.model, folder.weights)
    run.use(backend, **options)
    return run
