"""Results as a chart of nanonet's speed, in multiples of PyTorch's."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from results import OURS, speed

TITLES = {"fit": "Training", "one": "Predicting one sample", "many": "Predicting many samples"}
STYLES = [
    {"label": "default install", "color": "#0072B2", "marker": "o", "markersize": 6, "zorder": 4},
    {"label": "with Numba", "color": "#E69F00", "marker": "D", "markersize": 7, "zorder": 3},
]


def chart(rows: list[dict]) -> Figure | None:
    """Training on the left and predicting on the right; None if there is nothing to compare."""
    rows = [row for row in rows if row["job"] in TITLES]
    speeds = [ratio for row in rows for name in OURS if (ratio := speed(row, name))]
    if not speeds:
        return None
    panels = {job: own for job in TITLES if (own := [row for row in rows if row["job"] == job])}
    right = [job for job in panels if job != "fit"]
    left = ["fit"] if "fit" in panels else []
    mosaic = [[*left, job] for job in right] or [left]
    lines = max(len(panels.get("fit", [])), sum(len(panels[job]) + 2 for job in right))
    figure = Figure((5.5 * len(mosaic[0]), 1.5 + 0.27 * lines), dpi=130, layout="constrained")
    powers = range(
        math.floor(math.log2(min(*speeds, 1) / 1.1)),
        math.ceil(math.log2(max(*speeds, 2) * 1.1)) + 1,
    )
    for job, axes in figure.subplot_mosaic(mosaic).items():
        draw(axes, panels[job], [2.0**power for power in powers])
        axes.set_title(TITLES[job], loc="left", fontweight="bold")
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False
    )
    figure.supxlabel("nanonet's speed as a multiple of PyTorch's", fontsize="medium")
    return figure


def draw(axes: Axes, rows: list[dict], ticks: list[float]) -> None:
    places = range(len(rows))
    for name, style in zip(OURS, STYLES, strict=True):
        axes.plot([speed(row, name) or math.nan for row in rows], places, linestyle="", **style)
    axes.axvline(1, color="black", linewidth=1)
    axes.axvline(2, color="black", linewidth=1, linestyle="--")
    if untuned := [place for place in places if not rows[place]["tuned"]]:
        axes.axhspan(untuned[0] - 0.5, untuned[-1] + 0.5, color="0.95", zorder=0)
        axes.text(ticks[-1], untuned[0], "untuned shapes ", ha="right", va="center", color="0.35")
    axes.set(xscale="log", xlim=(ticks[0], ticks[-1]), ylim=(len(rows) - 0.5, -0.5))
    axes.set_xticks(ticks, [f"{tick:g}×" for tick in ticks])
    axes.set_yticks(places, [row["workload"] for row in rows])
    axes.minorticks_off()
    axes.grid(color="0.88", linewidth=0.6)
    axes.spines[["top", "right"]].set_visible(False)
