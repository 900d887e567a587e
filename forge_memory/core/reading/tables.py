"""A table with a header, separated by commas, semicolons, tabs or bars."""

import csv
from collections.abc import Iterator

from forge_memory.core.reading.lines import PADDING, Record, Text, Unreadable

LONGEST_ROW = 10_000_000


def table_rows(text: Text) -> Iterator[Record | Unreadable]:
    start = [line for line in text.head().split("\n", 20)[:20] if not line.startswith(("#", "sep="))]
    separator = max(",;\t|", key=lambda mark: sum(mark in line for line in start))
    unreadable: list[Unreadable] = []

    row_size = number = 0

    def lines() -> Iterator[str]:
        nonlocal row_size, number
        for line in text.lines(blanks=False):
            number = line.line
            if isinstance(line, Unreadable):
                unreadable.append(line)
            # A row may go on over many lines, and is held whole.
            row_size += len(line.value) + 1 if isinstance(line, Record) else 1
            if row_size > LONGEST_ROW:
                raise csv.Error(f"a row has more than {LONGEST_ROW:,} characters")
            yield f"{line.value}\n" if isinstance(line, Record) else "\n"

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
    header: list[str] = []
    try:
        for row in reader:
            row_size = 0
            yield from unreadable
            unreadable.clear()
            cells = [cell.strip(PADDING) for cell in row]
            if not any(cells) or cells == header:
                continue
            if not header:
                # Titles and comments above the header fill one cell.
                header = cells if sum(map(bool, cells)) > 1 and not cells[0].startswith("#") else []
            elif any(cells[len(header) :]):
                yield Unreadable(number, "it has more cells than the header", separator.join(row))
            else:
                yield Record(number, {k: v for k, v in zip(header, cells, strict=False) if k})
    except csv.Error as error:
        yield from unreadable
        yield Unreadable(number, f"it is not CSV ({error}), and nothing after it can be read")
    if not header and any(line.strip(PADDING) for line in start):
        yield Unreadable(1, "it is neither JSON nor a table with a header")
