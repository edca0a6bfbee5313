"""Options that several commands share, each defined once."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Command = Callable[..., None]
Group = Mapping[str, tuple[Any, str]]
RunPath = Annotated[Path, Argument(help="A run folder.", metavar="RUN")]
TaskName = Annotated[str, Argument(help="What to learn. See the list below.", metavar="TASK")]
Corpus = Annotated[Path, Option("--data", help="The corpus.")]
OtherCorpus = Annotated[Path | None, Option("--data", help="A corpus. By default, the run's own.")]
Split = Annotated[str, Option(help="test, validation or train.")]
Limit = Annotated[int | None, Option(help="Use a class-stratified sample of this many clips.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Preset = Annotated[str | None, Option(help="A named set of settings, such as default or paper.")]
OwnModel = Annotated[
    str | None, Option("--model", help="For a run of your own model: its FILE.py:CLASS.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the file if it exists.")]
ConfigFile = Annotated[Path | None, Option("--config", help="A YAML file of settings.")]
DryRun = Annotated[
    bool, Option("--dry-run", help="Print the shots and QPU time, with cheaper ways, and run none.")
]
Price = Annotated[
    str | None,
    Option(help="With --dry-run: a price for each second, or as shot=0.0009,circuit=0.3."),
]
Assignments = Annotated[
    list[str] | None, Option("--set", help="Any setting, as NAME=VALUE. Repeatable.")
]

READING = {
    "columns": (str, "Which column of a table is which, such as label=emotion,speaker=actor."),
    "pattern": (str, 'Which part of a file\'s name is which, such as "{speaker}_{}_{label}".'),
}
BACKEND: dict[str, tuple[Any, str]] = {
    "backend": (str, "Where circuits run. See `qspeech backends`. The default is native."),
    "noise": (str, "Such as depolarizing_2q=0.02,readout=0.01."),
    "shots": (int, "Samples for each evaluation. The default is exact."),
    "qpu": (str, "A device: a name such as fake_manila, a calibration's .json, or FILE.py:NAME."),
    "layout": (str, "The device's qubits to use, such as 3,4,5,6."),
    "pack": (bool, "Run a model's circuits side by side on the device."),
    "mitigate": (str, "readout, zne, or both with a comma."),
    "surrogate": (bool, "Fit each circuit from 3^n evaluations instead of running every row."),
    "fit": (str, "A stored fit to use in place of the circuits: latest, its number or its file."),
    "option": (list[str], "One of the backend's own options, as NAME=VALUE. Repeatable."),
}
SPENDING: dict[str, tuple[Any, str]] = {
    "budget": (str, "The most to use: shots, or QPU time such as 5min. A real device needs one."),
    "journal": (Path, "A file that keeps the jobs and their results. A rerun replays them."),
}
EXECUTION = BACKEND | {"seed": (int, "Repeats sampled results.")} | SPENDING
SETTINGS = (
    READING
    | BACKEND
    | {
        "epochs": (int, "Passes over the corpus."),
        "batch_size": (int, "Clips in an optimiser step, over all devices."),
        "n_qubits": (int, "Qubits in each circuit."),
        "depth": (int, "Variational layers in each circuit."),
        "n_circuits": (int, "Circuits side by side in each block."),
        "model": (str, "Your own FILE.py:CLASS, or an installed model's name."),
        "gradients": (str, "On a device: twin, spsa, or shift, which is the default."),
        "init": (Path, "A run to fine-tune."),
    }
)
ONE_RUN = {
    "seed": (int, "The seed of the weights and the data order."),
    "control": (str, "identity, linear, unentangled or classical."),
}
ONE_DEVICE = {
    "accelerator": (str, "cpu, cuda or auto."),
    "precision": (str, "32-true, bf16-mixed or 16-mixed."),
}
HARDWARE = ONE_DEVICE | {
    "devices": (int, "Devices on each node."),
    "num_nodes": (int, "Nodes."),
    "strategy": (str, "auto or ddp."),
}
LOADING = {"workers": (int, "Processes that load batches.")}


def gathered(name: str, group: Group) -> Callable[[Command], Command]:
    """Put a group of options in place of the parameter `name`, which gets those that were given."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def wrapper(**values: Any) -> None:
            given = {option: value for option in group if (value := values.pop(option)) is not None}
            command(**values, **{name: given})

        signature = inspect.signature(command)
        parameters = [
            parameter for parameter in signature.parameters.values() if parameter.name != name
        ]
        for option, (kind, text) in group.items():
            hint: Any = Annotated[kind | None, Option("--" + option.replace("_", "-"), help=text)]
            parameters.append(
                inspect.Parameter(
                    option, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint
                )
            )
        vars(wrapper)["__signature__"] = signature.replace(parameters=parameters)
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return wrapper

    return decorate
