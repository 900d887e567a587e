"""The learning curves as a picture."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.learning.memories import ORACLE, PRODUCT, RIVAL
from benchmarks.learning.metrics import BySeed, in_runs, over_seeds
from benchmarks.learning.results import Results

# Colours that stay apart for colour-blind readers. Ablations would crowd the picture.
STYLES = {
    ORACLE: ("#000000", ":"),
    PRODUCT: ("#D55E00", "-"),
    RIVAL: ("#0072B2", "-"),
    "replay": ("#0072B2", "--"),
    "running-reward": ("#009E73", "-"),
    "nearest-texts": ("#009E73", "--"),
    "old-tips": ("#CC79A7", "-"),
    "old-category-credit": ("#CC79A7", "--"),
    "old-weights": ("#CC79A7", ":"),
    "no-memory": ("#777777", "-"),
}
PANELS = {"passes": "Passed", "first_tries": "Passed at the first try"}


def draw(results: Results, path: Path) -> None:
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    panels = figure.subplots(1, len(PANELS), sharey=True)
    for axes, (count, title) in zip(panels, PANELS.items(), strict=True):
        for name in STYLES:
            if name in results:
                _curve(axes, name, results[name], count)
        axes.set(title=title, xlabel="Run (the environment alternates)", ylim=(0, 100))
        axes.grid(axis="y", color="#E5E5E5")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("% of tasks, outside outages")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.suptitle("Learning in a simulated world: means over seeds, with 95% intervals")
    figure.savefig(path, dpi=130)


def _curve(axes: Axes, name: str, seeds: BySeed, count: str) -> None:
    runs = range(1, len(next(iter(seeds.values())).runs) + 1)
    points = {run: rate for run in runs if (rate := over_seeds(in_runs(slice(run - 1, run), count), seeds))}
    colour, line = STYLES[name]
    means = [100 * rate.mean for rate in points.values()]
    lows = [100 * (rate.mean - (rate.margin or 0)) for rate in points.values()]
    highs = [100 * (rate.mean + (rate.margin or 0)) for rate in points.values()]
    width = 2.6 if name == PRODUCT else 1.5
    axes.plot(list(points), means, color=colour, linestyle=line, linewidth=width, label=name)
    axes.fill_between(list(points), lows, highs, color=colour, alpha=0.09, linewidth=0)
    axes.set_xticks(list(runs))
