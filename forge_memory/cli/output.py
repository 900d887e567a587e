"""Data goes to stdout, and notices to stderr."""

import dataclasses
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Any

import click

from forge_memory.core.listings.text import table
from forge_memory.core.plurals import counted

# Stored text must not be able to move the cursor or retitle the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def print_text(text: object) -> None:
    click.echo(_CONTROL.sub("\ufffd", str(text).replace("\r\n", "\n")))


def print_json(data: object) -> None:
    click.echo(json.dumps(data, indent=2, default=_plain))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print_text("\n".join(table(headers, rows)))


def show(data: object, as_json: bool, text: object = None) -> None:
    if as_json:
        print_json(data)
    else:
        print_text(data if text is None else text)


def show_table(
    data: object, as_json: bool, headers: Sequence[str], rows: Sequence[Sequence[object]], if_empty: str = ""
) -> None:
    """With no rows, the notice `if_empty` takes the place of the bare headers."""
    if as_json:
        print_json(data)
    elif if_empty and not rows:
        notice(if_empty)
    else:
        print_table(headers, rows)


def notice(text: str) -> None:
    click.echo(_CONTROL.sub("\ufffd", text), err=True)


def contents(rows: Mapping[str, int]) -> str:
    """What an export or a backup holds."""
    return ", ".join(counted(rows.get(table, 0), table) for table in ("attempts", "lessons", "facts"))


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value.isoformat() if isinstance(value, date) else str(value)


def outcomes(report: Mapping[str, Any]) -> str:
    return (
        f"{counted(report['attempts'], 'attempts')}: {report['passed']} passed, "
        f"{report['failed']} failed, {report['without_verdict']} without a verdict"
    )


def listed(counts: Mapping[str, int]) -> str:
    return ", ".join(counted(n, name.replace("_", " ")) for name, n in counts.items() if n) or "none"
