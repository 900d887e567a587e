"""Wording that the listings share."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime

from dream.text.words import shorten
from forge_memory.core.plurals import counted

_MOST_STEPS = 4


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    cells = [
        ["" if cell is None else " ".join(str(cell).split()) for cell in row] for row in (headers, *rows)
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def minute(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M}"


def share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,} ({part / whole:.0%})" if whole else "no verdicts"


def some(names: Sequence[str], total: int) -> str:
    return ", ".join(names) + (f" and {total - len(names):,} more" if total > len(names) else "")


def in_brief(step: str, longest: int = 100) -> str:
    """A script's lines stay apart, or it would read as one command."""
    return shorten(" ⏎ ".join(step[: 10 * longest].strip().splitlines()), longest)


def first_steps(steps: Sequence[str], indent: str) -> Iterator[str]:
    yield from (f"{indent}{in_brief(step)}" for step in steps[:_MOST_STEPS])
    if len(steps) > _MOST_STEPS:
        yield f"{indent}… and {counted(len(steps) - _MOST_STEPS, 'more steps')}"


def left_out(shown: int, offset: int, total: int, plural: str) -> Iterator[str]:
    """Nothing, if the page is the whole."""
    if shown < total:
        which = f"{offset + 1:,} to {offset + shown:,}" if shown else "none"
        further = f" The next are at offset {offset + shown}." if offset + shown < total else ""
        yield f"Shown: {which} of {counted(total, plural)}.{further}"
