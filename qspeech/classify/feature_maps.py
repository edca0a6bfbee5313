"""What a layer that holds circuits, or its classical twin, makes of a clip."""

from typing import Any

from torch import Tensor, nn

from qspeech_models import M5, MelClassifier

from ..analysis.reports.plots import heat_map
from ..data.clips import Clip
from ..task.study import Picture


def feature_map(model: nn.Module, batch: tuple[Tensor, ...], clip: Clip) -> Picture | None:
    """Of QM5's third convolution, which is usually its first quantum one, or of a mel network."""
    if isinstance(model, MelClassifier):
        where, values = "the last block", model.network(*batch)[0][0].T
    elif isinstance(model, M5):
        found: list[Any] = []
        with model.get_submodule("blocks.2.0").register_forward_hook(
            lambda *call: found.append(call[2])
        ):
            model(*batch)
        where, values = "the third convolution", found[0][0]
    else:
        return None
    figure = heat_map(values.float().numpy(force=True), "Step", "Channel")
    return Picture(f"Feature map of {where}, for {clip.name}", figure)
