"""Starting from another run's weights."""

import torch

from qspeech_layers import CircuitBank

from ..errors import InputError, some
from ..storage.folder import RunFolder, read_weights
from ..task.run import Run
from ..terminal.progress import note


def _of_labels(run: Run) -> set[str]:
    """The tensors whose shape follows the number of labels."""
    facts = run.facts | {"labels": [*run.facts["labels"], ""]}
    with torch.random.fork_rng([]):
        wider = type(run)(
            run.folder, run.description.model_copy(update={"facts": facts}), run.source
        )
    theirs = wider.model.state_dict()
    return {name for name, own in run.model.state_dict().items() if own.shape != theirs[name].shape}


def continue_from(source: RunFolder, run: Run) -> None:
    """Take every weight that means the same in both models. The others stay as they were built.

    They may differ only in their labels and their control.
    """
    earlier, own = source.finished(), run.model.state_dict()
    weights = run.inherited(read_weights(source.weights))
    fresh: set[str] = set()
    if earlier.facts.get("labels") != run.facts.get("labels"):
        fresh |= _of_labels(run)
    is_other_control = earlier.config.get("control") != run.config.control
    if is_other_control:
        banks = tuple(f"{n}." for n, m in run.model.named_modules() if isinstance(m, CircuitBank))
        fresh |= own.keys() - weights.keys()
        fresh |= {
            n
            for n in own.keys() - fresh
            if n.startswith(banks) and own[n].shape != weights[n].shape
        }
    kept = [name for name in own if name not in fresh]
    misfits = [n for n in kept if n not in weights or weights[n].shape != own[n].shape]
    if not is_other_control:
        misfits += sorted(weights.keys() - own.keys())
    if misfits or not kept:
        raise InputError(
            f"{source.weights} does not fit the model that the settings describe: "
            f"{some(misfits or own, 5)}"
        )
    run.model.load_state_dict({name: weights[name] for name in kept}, strict=False)
    if fresh:
        note(
            f"{len(kept)} tensors come from {source.path}. "
            f"These start afresh: {some(sorted(fresh), 6)}"
        )
