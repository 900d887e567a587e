"""A plain bar chart, for the benchmarks that compare a few figures."""

from collections.abc import Mapping
from pathlib import Path


def plot_bars(path: Path, panels: Mapping[str, Mapping[str, float]], number_format: str) -> None:
    """One panel for each title. Bars whose name starts with "Forge" stand out."""
    from matplotlib.figure import Figure

    heights = [len(bars) + 1.2 for bars in panels.values()]
    figure = Figure(figsize=(7.5, 0.36 * sum(heights) + 0.2), dpi=110, layout="constrained")
    grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)
    for (axes,), (title, bars) in zip(grid, panels.items(), strict=True):
        colours = ["#d9480f" if name.startswith("Forge") else "#868e96" for name in bars]
        drawn = axes.barh(list(bars), list(bars.values()), color=colours, height=0.6)
        axes.bar_label(drawn, fmt=number_format, padding=3)
        axes.set_title(title, loc="left", fontsize=10)
        axes.invert_yaxis()
        axes.margins(x=0.15)
        axes.set_xticks([])
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path)
