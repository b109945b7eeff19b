"""Pictures of Sperduti's experiments. Each function draws on an empty Matplotlib figure."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from raam.papers.sperduti.data import TABLE_1

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Table = Mapping[str, Mapping[str, tuple[float, float, float]]]
"""For each part of Table 1 and each key: success %, error % and mean iterations."""


def draw_table_1(figure: "Figure", tables: Mapping[str, Table]) -> None:
    """Draw named versions of Table 1, a row each, with the cells shaded by success."""
    figure.set_size_inches(11, 7)
    figure.suptitle("Table 1: success / wrong / error in %, and mean iterations below")
    for axes, (part, keys) in zip(figure.subplots(len(TABLE_1)), TABLE_1.items(), strict=True):
        shades = np.full((len(tables), len(keys)), np.nan)
        for row, table in enumerate(tables.values()):
            for column, key in enumerate(keys):
                text = "no net"
                if part in table:
                    success, error, iterations = table[part][key]
                    shades[row, column], wrong = success, abs(100 - success - error)
                    text = f"{success:.0f}/{wrong:.0f}/{error:.0f}\n{iterations:.1f}"
                axes.text(column, row, text, ha="center", va="center", fontsize=8)
        axes.imshow(shades, cmap="Blues", vmin=0, vmax=220, aspect="auto")
        axes.set_xticks(range(len(keys)), keys)
        axes.set_yticks(range(len(tables)), tables)
        axes.set_title(part.capitalize(), loc="left", fontsize=10)
        axes.tick_params(length=0)


def draw_training(figure: "Figure", histories: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
    """Draw the loss of named training runs against the epoch."""
    axes = figure.subplots()
    for name, history in histories.items():
        epochs, losses = ([each[key] for each in history] for key in ("epoch", "loss"))
        axes.loglog(epochs, losses, label=name, linewidth=1)
    axes.set(xlabel="Epoch", ylabel="Loss (each rule has its own)", title="Training an LRAAM")
    if histories:
        axes.legend(frameon=False)
