"""Generated speech beside its reference."""

import numpy as np
from matplotlib.figure import Figure


def speech_figure(reference: np.ndarray, generated: np.ndarray, alignment: np.ndarray) -> Figure:
    figure = Figure((9, 2.4), dpi=100, layout="constrained")
    panels = {"Reference": reference, "Generated": generated, "Alignment": alignment}
    for axes, (title, values) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        axes.imshow(values.T, origin="lower", aspect="auto", interpolation="none")
        aligned = title == "Alignment"
        axes.set(
            title=title,
            xlabel="Decoder step" if aligned else "Frame",
            ylabel="Symbol" if aligned else "Mel band",
        )
    return figure
