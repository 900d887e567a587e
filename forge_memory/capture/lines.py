"""Cut what one speaker said into lines, with secrets masked and code left out."""

import re
from collections.abc import Iterator
from datetime import datetime

import click

from forge_memory.capture.records import Line
from forge_memory.core.inputs import storable
from forge_memory.core.masking import mask

LONGEST_LINE = 4_000
MOST_LINES = 1_000_000
"""In one conversation."""
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,}|-----BEGIN )")
_ENCODED = re.compile(r"\s*[A-Za-z0-9+/=]{60,}\s*")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\u200b\ufeff]")


def lines_of(
    text: str, speaker: str, *, first: int = 1, message: int | None = None, at: datetime | None = None
) -> Iterator[Line]:
    for number, raw in enumerate(without_code(re.split(r"\r\n?|\n", text)), first):
        clean = mask(" ".join(storable(visible(raw)).split()))
        for piece in _pieces(clean):
            yield Line(number=number, speaker=speaker, text=piece, message=message, at=at)


def too_many_lines() -> str:
    return f"a conversation has more than {MOST_LINES:,} lines. Capture it in parts"


def visible(text: str) -> str:
    """Without a terminal's colours and other marks that do not show."""
    return _INVISIBLE.sub("", click.unstyle(text))


def without_code(lines: list[str]) -> list[str]:
    """Blank out fenced blocks and PEM keys, so that the other lines keep their numbers."""
    kept = ["" if _ENCODED.fullmatch(line) else line for line in lines]  # A key may lack its last line.
    start, closer = 0, ""
    for index, line in enumerate(lines):
        if not closer and (fence := _FENCE.match(line)):
            start, closer = index, fence[1].replace("BEGIN", "END")
        elif closer and line.strip().startswith(closer):
            kept[start : index + 1], closer = [""] * (index + 1 - start), ""
    return kept


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = start + LONGEST_LINE
        if end < len(text):
            end = text.rfind(". ", start, end) + 1 or text.rfind(" ", start, end) + 1 or end
        yield text[start:end].strip()
        start = end
