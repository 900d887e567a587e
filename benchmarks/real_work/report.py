"""Write the results as Markdown or as data, and show packets for reading."""

from collections.abc import Mapping
from dataclasses import asdict
from statistics import median
from textwrap import indent
from typing import Any

from benchmarks.real_work.replay import Result

Results = Mapping[str, Mapping[str, Result]]
"""By set, then by contestant."""

TOKENS = "Median packet tokens"


def table(results: Results) -> str:
    columns = list(dict.fromkeys(name for entrants in results.values() for name in entrants))
    rows = [["Set", "Measure", *columns], ["---"] * (2 + len(columns))]
    for work, entrants in results.items():
        cells = {name: _cells(result) for name, result in entrants.items()}
        for measure in next(iter(cells.values())):
            rows.append([work, measure, *(cells[name][measure] if name in cells else "" for name in columns)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def as_data(results: Results) -> dict[str, Any]:
    return {
        work: {
            name: {measure: asdict(tally) for measure, tally in result.tallies.items()}
            | {TOKENS: _median_tokens(result)}
            for name, result in entrants.items()
        }
        for work, entrants in results.items()
    }


def samples(result: Result, count: int) -> str:
    """So many packets, evenly spread over the replay, and then every invented step."""
    recalls = result.recalls
    count = min(count, len(recalls))
    parts = []
    for recalled in (recalls[(number + 1) * len(recalls) // count - 1] for number in range(count)):
        asked = "" if recalled.error is None else f"\nAsked with: {recalled.error[-200:]}"
        parts.append(f"{recalled.task.id}: {recalled.task.title}{asked}")
        parts.append(indent(recalled.served.text or "(empty)", "    "))
    for recalled in recalls:
        if recalled.invented:
            parts.append(f"Invented for {recalled.task.id}: {recalled.task.title}")
            parts += (indent(step, "    ") for step in recalled.invented)
    return "\n\n".join(parts)


def _cells(result: Result) -> dict[str, str]:
    counts = {measure: f"{tally.count} of {tally.of}" for measure, tally in result.tallies.items()}
    return counts | {TOKENS: f"{_median_tokens(result):.0f}"}


def _median_tokens(result: Result) -> float:
    return median([recalled.served.tokens for recalled in result.recalls if recalled.error is None] or [0])
