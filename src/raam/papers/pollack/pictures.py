"""The pictures of Pollack's experiments. Each function draws on an empty matplotlib figure."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.cluster import hierarchy

from raam.codecs.classic import Attractor
from raam.errors import DecodeError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PIXELS = 128


def draw_clusters(figure: "Figure", names: Sequence[str], codes: np.ndarray) -> None:
    """Draw a hierarchical clustering of codes, and beside it the codes themselves."""
    tree_axes, code_axes = figure.subplots(1, 2, width_ratios=(3, 2))
    links = hierarchy.linkage(codes, "average")
    layout = hierarchy.dendrogram(links, no_plot=True)
    for heights, distances in zip(layout["icoord"], layout["dcoord"], strict=True):
        tree_axes.plot(distances, (np.array(heights) - 5) / 10, color="C0")
    order, limits = layout["leaves"], (-0.5, len(names) - 0.5)
    tree_axes.set(xlim=(1.05 * links[-1, 2], 0), ylim=limits, yticks=[], xlabel="mean distance")
    tree_axes.spines[["left", "top", "right"]].set_visible(False)
    image = code_axes.imshow(codes[order], cmap="Greys", aspect="auto", origin="lower")
    code_axes.set_yticks(range(len(names)), [names[row] for row in order], parse_math=False)
    code_axes.set_xlabel("unit")
    code_axes.xaxis.get_major_locator().set_params(integer=True)
    figure.colorbar(image, label="activation")
    figure.suptitle("Clusters of codes")


def draw_training(figure: "Figure", history: Sequence[Mapping[str, Any]]) -> None:
    """Draw the reconstruction error of a moving-target run, one curve for each depth."""
    axes = figure.subplots()
    errors = np.array([measures["by_depth"] for measures in history])
    for depth in np.flatnonzero(errors.any(axis=0)):
        axes.loglog(np.arange(1, len(errors) + 1), errors[:, depth], label=f"depth {depth}")
    axes.set(xlabel="epoch", ylabel="mean squared error", title="Training, by depth of subtree")
    axes.legend()


def draw_attractor(figure: "Figure", attractor: Attractor) -> None:
    """Draw a two-unit attractor, and the depth of the tree that each state decodes to."""
    left, right = figure.subplots(1, 2, sharex=True, sharey=True)
    left.scatter(*attractor.points.T, s=1, color="black", linewidths=0)
    left.set(title="The attractor", xlabel="unit 1", ylabel="unit 2", aspect="equal")
    try:
        depths = np.array([tree.depth for tree in attractor.transients(grid(_PIXELS))])
    except DecodeError:
        right.set(title="Some states never reach the sample", aspect="equal")
        return
    image = right.imshow(depths.reshape(_PIXELS, -1), origin="lower", extent=(0, 1, 0, 1))
    right.set(title="Depth of each state's tree", xlabel="unit 1")
    figure.colorbar(image, ticks=range(depths.max() + 1), shrink=0.6)


def grid(side: int) -> np.ndarray:
    """Return the centres of side × side pixels of the unit square, row by row."""
    centres = (np.arange(side) + 0.5) / side
    return np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2)
