"""The application's hooks: tasks, models and corpora. QSpeech's own come through them too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

from qspeech_core import Extension, hookspec

from ..errors import InputError

TASKS = Extension("qspeech_tasks", "task", InputError)
MODELS = Extension("qspeech_models", "model", InputError)

Options = Mapping[str, tuple[type, str]]
"""Options of the command line, each with its type and its help."""


@dataclass(frozen=True)
class Task:
    """A task's parts. Give each as "module:name", and it is imported only when it is needed.

    Attributes:
        run: Its `Run`, which also names its `Config`.
        recipe: Its `Recipe`.
        settings: The settings that `train` and `compare` take as options, besides with `--set`.
        evaluation_options: The attributes of its `Run` that `evaluate` takes as options.
        prediction_options: The same for `predict`.
        commands: Functions that become commands of their own.
    """

    run: str | type
    recipe: str | type
    settings: Options = field(default_factory=dict)
    evaluation_options: Options = field(default_factory=dict)
    commands: Sequence[Any] = ()
    prediction_options: Options = field(default_factory=dict)

    @property
    def run_type(self) -> Any:
        return imported(self.run)

    @property
    def recipe_type(self) -> Any:
        return imported(self.recipe)


def imported(part: Any) -> Any:
    return resolve_name(part) if isinstance(part, str) else part


def get_task(name: str) -> Task:
    return TASKS.lookup(name)


class Hooks:
    """What a plugin may implement, beside the core's hooks."""

    @hookspec
    def qspeech_tasks(self) -> Mapping[str, Task]:  # type: ignore[empty-body]
        """Names and `Task`s."""

    @hookspec
    def qspeech_models(self) -> Mapping[str, Any]:  # type: ignore[empty-body]
        """Names and `factory(n_outputs, **quantum) -> nn.Module`; usually the class itself."""

    @hookspec
    def qspeech_corpora(self) -> Mapping[str, Any]:  # type: ignore[empty-body]
        """Names and `read(path, request)`, which gives clips, or None for another format's path."""
