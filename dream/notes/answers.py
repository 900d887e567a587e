"""Shorten what a read printed to the part that stays true: its names, or a few lines."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial

from dream.actions.operation import Operation
from dream.actions.sql import query_in
from dream.fitting.blanks import DATE, names_a_record, records_in
from dream.model import CUT
from dream.patterns import regex
from dream.text.words import shorten, vocabulary, words
from dream.traces.files import is_source_code
from dream.traces.retries import found_nothing

LONGEST = 500

_MOST_READ = 20_000
_LONGEST_NAME = 80
_NOTHING = vocabulary("none null nil true false ok yes no")
_CHANGING = regex(r"\b\d{6,}\b|\d\d:\d\d:\d\d")
_UNPRINTABLE = regex(
    r"\x1b\[[\d;]{0,20}[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
_QUOTED = r"""b?'[^'\n]{0,500}+'|b?"[^"\n]{0,500}+\""""
_TUPLE = regex(rf"""\(((?:{_QUOTED}|[^()'"])*+)\)""")
_CELL = regex(rf"{_QUOTED}|[^,\s]+")
_LONG_LISTING = regex(r"[-dlbcps][-rwxsStT]{9}\S?(?: +\S+){7} +(.+)")
_KINDS = regex(r"(?:\[[a-z_]+]\s*)+")
_RULER = regex(r"(?=.*--)[-+|=: ]+")
_TABLE = regex(r"CREATE TABLE (?:IF NOT EXISTS )?\W?([\w.]+)\W? ?\(", re.IGNORECASE)
_NOT_A_COLUMN = regex(r"--.*|\b(?:COMMENT|DEFAULT) '[^'\n]*'", re.IGNORECASE)
_COLUMN = regex(
    r"(?:^|,)\s*+\W?(?!(?:primary|foreign|unique|constraint|check|key)\s)"
    r"""((?<=[`"])[\w ]+(?=[`"])|\w+)""",
    re.IGNORECASE,
)
_ABOUT_STRUCTURE = regex(r"\b(?:distinct|group by|information_schema|sqlite_\w+|pg_\w+|pragma_\w+)", re.I)

Rows = Sequence[Sequence[str]]


def answer_of(read: Operation, output: str) -> str:
    """On one line. Empty if it is nothing, a number, records or a long text, which are worth no note."""
    text = _UNPRINTABLE.sub("", output[:_MOST_READ]).strip()
    joined = partial(_joined, is_cut=CUT in text or len(output) > _MOST_READ)
    query = query_in(read) or ""
    if query[:4].lower() in ("sele", "with") and not _ABOUT_STRUCTURE.search(query):
        return ""
    if found_nothing(text) or _only_acknowledges(read, text) or _asks_for_data(read) or _shows_code(read):
        return ""
    lines = [line.strip() for line in text.splitlines() if line.strip() and CUT not in line]
    if listed := [
        found[1] + "/" * (line[0] == "d") for line in lines if (found := _LONG_LISTING.match(line))
    ]:
        # Without its first line, a folder's listing was cut, and would pass for the whole.
        is_whole = read.program != "ls" or lines[0].startswith("total ")
        return joined([name for name in listed if name not in ("./", "../")]) if is_whole else ""
    if tables := list(_tables(text)):
        return joined(tables)
    if read.program == "ls" and any(line.endswith(":") for line in lines):
        return ""  # It lists several folders, and names alone would not say which holds what.
    if read.program == "ls":
        return joined([name for line in lines for name in re.split(r"\s{2,}|\t", line)])
    if _is_data(text):
        return ""
    if names := _names(_json_rows(text) or _tuples(text) or _table(lines)):
        return joined(names)
    said = " ".join(" | ".join(lines).split())
    if not re.search(r"[^\W\d_]", said) or said.lower() in _NOTHING:
        return ""
    return shorten(said, LONGEST) if len(said) <= LONGEST or asks_for_help(read) else ""


def asks_for_help(read: Operation) -> bool:
    return any(line[-1] in ("--help", "help") or line[0] == "man" for line in read.commands)


def _only_acknowledges(read: Operation, text: str) -> bool:
    """As in "Loading skill: pdf", or where only the kind of an answer was kept, as in "[image]"."""
    if not read.is_call or len(text) > _LONGEST_NAME:
        return False
    repeats = any(len(each) > 2 and each in text for each in read.arguments)
    return bool(_KINDS.fullmatch(text)) or (repeats and len(set(words(text)) - set(words(read.text))) < 2)


def _asks_for_data(read: Operation) -> bool:
    is_of_a_record = any(names_a_record(read.text[each.start : each.end], each) for each in read.values)
    return is_of_a_record or bool(DATE.search(read.text))


def _shows_code(read: Operation) -> bool:
    """Code is what tasks change, and a few lines of it tell nothing of the place."""
    if read.program in ("ls", "find"):
        return False  # They show only names.
    return (read.browses or bool(read.commands)) and any(map(is_source_code, read.arguments))


def _is_data(text: str) -> bool:
    return bool(DATE.search(text) or _CHANGING.search(text) or records_in(text))


def _tables(text: str) -> Iterator[str]:
    """Definitions may be quoted in a row or in JSON, with no semicolon between them."""
    _, *parts = _TABLE.split(re.sub(r"""\\(['"])""", r"\1", text).replace("\\n", "\n"))
    for name, rest in zip(parts[::2], parts[1::2], strict=True):
        depth, outermost = 0, []
        for piece in re.split(r"([()])", _NOT_A_COLUMN.sub("", rest)):
            depth += (piece == "(") - (piece == ")")
            if depth < 0:
                break
            if depth == 0 and piece != ")":
                outermost.append(piece)
        yield f"{name}({', '.join(_COLUMN.findall(''.join(outermost)))})"


def _json_rows(text: str) -> Rows:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return ()
    # A tool often wraps its one list, as in {"table": "singer", "columns": [...]}.
    lists = (
        [each for each in value.values() if isinstance(each, list)] if isinstance(value, dict) else [value]
    )
    if len(lists) != 1 or not isinstance(lists[0], list):
        return ()
    # An escape may stand for a character that Postgres cannot store.
    return [[_UNPRINTABLE.sub("", e) if isinstance(e, str) else "" for e in _cells(row)] for row in lists[0]]


def _cells(row: object) -> Sequence[object]:
    if isinstance(row, dict):
        return [row[key] for key in sorted(row, key=lambda key: key.lower() != "name")]
    return row if isinstance(row, list) else [row]


def _tuples(text: str) -> Rows:
    """As Python prints the rows of a query."""
    if not text.startswith(("[(", "(('", "['")):
        return ()
    rows = [_CELL.findall(each) for each in _TUPLE.findall(text)] if text[1] == "(" else []
    rows = rows or [[each] for each in re.findall(_QUOTED, text)]
    return [[cell.removeprefix("b")[1:-1] if cell[-1] in "'\"" else "" for cell in row] for row in rows]


def _table(lines: Sequence[str]) -> Rows:
    """With a cell between bars or tabs, or with one word a line."""
    rulers = [at for at, line in enumerate(lines[:3]) if at and _RULER.fullmatch(line)]
    body = [line for line in lines[rulers[0] if rulers else 0 :] if not _RULER.fullmatch(line)]
    rows = [[cell.strip() for cell in re.split(r"[|\t]", line.strip("|"))] for line in body]
    if wide := [row for row in rows if len(row) > 1]:
        return wide if 2 * len(wide) > len(rows) and len(wide) > 1 else ()
    return rows if rulers or not any(" " in line for line in body) else ()


def _names(rows: Rows) -> Sequence[str]:
    """The first column that tells the rows apart in words."""
    for column in zip(*rows, strict=False):
        are_names = all(len(cell) <= _LONGEST_NAME and re.search(r"[^\W\d_]", cell) for cell in column)
        if are_names and len(set(column)) == len(column):
            return () if _NOTHING.issuperset(map(str.lower, column)) and len(column) == 1 else column
    return ()


def _joined(names: Sequence[str], *, is_cut: bool) -> str:
    text = " ".join(", ".join([*names, "…"] if names and is_cut else names).split())
    count = "" if is_cut else f" ({len(names)} in all)"
    return text if len(text) <= LONGEST else f"{text[: LONGEST - 20].rpartition(', ')[0]}, …{count}"
