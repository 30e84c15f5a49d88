"""Draw learning curves. No window or global Matplotlib state is touched."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from fcqldb.store.files import whole_file

# Okabe and Ito's colours, which stay distinct under the common forms of colour blindness.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", "-.")
MAX_CURVES = len(_COLOURS) * len(_DASHES)
_LABELS = {
    "mean_return": "Return per episode",
    "reward_per_step": "Reward a step",
    "features": "Features",
    "table_states": "States in the Q table",
}


def draw_curves(
    curves: pd.DataFrame,
    variants: Sequence[str],
    path: Path,
    title: str,
    quantity: str = "mean_return",
    scale: str = "linear",
) -> None:
    """Save one quantity of `Summary.curves`: a line a variant, in the band of its interval."""
    figure = Figure(figsize=(8, 4.2), dpi=90, layout="constrained")
    axes = figure.subplots()
    lines = []
    for index, variant in enumerate(variants):
        points = curves[(curves["variant"] == variant) & (curves["quantity"] == quantity)]
        position, mean, low, high = points[["position", "mean", "low", "high"]].to_numpy(float).T
        # Neighbours differ in their dashes too, so that a curve shows through one that covers it.
        dash, colour = _DASHES[index % len(_DASHES)], _COLOURS[index % len(_COLOURS)]
        marker = "o" if len(points) == 1 else ""
        lines += axes.plot(position, mean, linestyle=dash, color=colour, marker=marker)
        axes.fill_between(position, low, high, color=colour, alpha=0.15, linewidth=0)
    axis = str(curves["axis"].iloc[0]).capitalize() if len(curves) else ""
    axes.set(xlabel=axis, ylabel=_LABELS[quantity], yscale=scale, xlim=(0, None))
    axes.set_title(title, loc="left", fontsize="medium")
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    labels = [textwrap.fill(name.replace(",", ", "), 36, max_lines=3) for name in variants]
    legend = figure.legend(lines, labels, loc="outside right center", frameon=False, fontsize=8)
    for text in legend.get_texts():
        text.set_parse_math(False)
    with whole_file(path, overwrite=True) as draft:
        figure.savefig(draft)
