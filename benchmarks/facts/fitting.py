"""python -m benchmarks.facts.fitting: fit `likeness.WEIGHTS` to pairs from the development wordings."""

from collections.abc import Iterator
from itertools import permutations, product

import click
import numpy as np
from numpy.typing import NDArray

from benchmarks.facts import topics
from forge_memory.facts.matching import likeness

Table = NDArray[np.float64]

_RIDGE = 2.0


def pairs(wordings: str) -> Iterator[tuple[str, str, bool]]:
    """A new text, an old one that shares a word with it, and whether they are about the same thing."""
    texts: list[tuple[str, str, int]] = []
    for topic in topics.load(wordings):
        said = [*product(topic.plain, (0, 1)), *zip(topic.changes, (1, 2), strict=True)]
        texts += [(t.format(v=topic.values[n], old=topic.values[n - 1]), topic.key, n) for t, n in said]
        texts += [(text, text, -1) for text in topic.bystanders]
    for (new, about, step), (old, was_about, old_step) in permutations(texts, 2):
        shared = likeness.sketch(new).kinds.keys() & likeness.sketch(old).kinds.keys()
        if shared and (about != was_about or step == old_step + 1):
            yield new, old, about == was_about


def fit(rows: Table) -> Table:
    """Ridge logistic regression by Newton's method. The last column is the label."""
    x, y = rows[:, :-1], rows[:, -1]
    weights = np.zeros(x.shape[1])
    for _ in range(25):
        p = 1 / (1 + np.exp(-x @ weights))
        curvature = (x.T * p * (1 - p)) @ x + _RIDGE * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, x.T @ (p - y) + _RIDGE * weights)
    return weights


@click.command()
def main() -> None:
    tables = {
        name: np.array([[*likeness.features(a, b).values(), same] for a, b, same in pairs(name)], "f8")
        for name in topics.SETS[:-1]
    }
    for name, rows in tables.items():
        weights = fit(np.vstack([other for other in tables.values() if other is not rows]))
        found, same = rows[:, :-1] @ weights > 0, rows[:, -1] > 0
        click.echo(f"{name}, left out: recall {found[same].mean():.1%}, precision {same[found].mean():.1%}")
    for name, weight in zip(likeness.features("", ""), fit(np.vstack([*tables.values()])), strict=True):
        click.echo(f'    "{name}": {weight:.2f},')


if __name__ == "__main__":
    main()
