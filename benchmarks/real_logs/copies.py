"""Any amount of logs with real shapes: copies of real ones, each with names and ids of its own.

A name is a word of four letters or more that at most three of a source's attempts hold. Each copy adds its
own ending to those, so programs, errors and common paths recur across copies, and each task's own do not.
"""

import itertools
import json
import re
import string
import tarfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.data import read_lines

SETS = ("coding", "sql", "office")

_WORD = re.compile(r"[A-Za-z]{4,}")
_MOST_HOLDERS = 3
_ENDING = "\ue000"
_IDS = {"item", "id", "uuid", "session_id", "tool_use_id", "parent_tool_use_id"}
_KEPT = {"type", "subtype", "role", "name", "tool", "environment"}
_FIELDS = ("item", "title", "description", "environment", "actions", "passed")
"""The others are for scoring."""


def streams(data: Path) -> list[list[Any]]:
    """The records of each real run of Claude Code."""
    with tarfile.open(data / "agent-logs" / "claude-code-streams.tar.xz") as archive:
        members = sorted(archive.getmembers(), key=lambda each: each.name)
        files = filter(None, map(archive.extractfile, members))
        return [[json.loads(line) for line in file if line.startswith(b"{")] for file in files]


def attempts(data: Path, name: str) -> list[list[Any]]:
    lines = read_lines(data / "real-work" / f"{name}.jsonl.xz")
    return [[{field: line[field] for field in _FIELDS if field in line}] for line in lines]


def templates(originals: Sequence[Sequence[Any]]) -> list[str]:
    """Each as JSON lines, with a mark wherever a copy's ending goes."""
    holders: Counter[str] = Counter()
    for records in originals:
        holders.update({word.lower() for text in _texts(records) for word in _WORD.findall(text)})

    def marked(text: str) -> str:
        return _WORD.sub(lambda word: word[0] + _ENDING * (holders[word[0].lower()] <= _MOST_HOLDERS), text)

    return [
        "".join(json.dumps(_marked(each, marked), ensure_ascii=False) + "\n" for each in records)
        for records in originals
    ]


def copies(templates: Sequence[str], letters: int = 3) -> Iterator[str]:
    for ending in map("".join, itertools.product(string.ascii_lowercase, repeat=letters)):
        yield from (each.replace(_ENDING, ending) for each in templates)


def write(templates: Sequence[str], folder: Path, megabytes: float, *, in_a_file: int) -> None:
    folder.mkdir()
    size = 0
    for number, text in enumerate(copies(templates)):
        if size >= megabytes * 10**6:
            break
        with (folder / f"{number // in_a_file:06}.jsonl").open("ab") as file:
            size += file.write(text.encode())


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)


def _marked(value: Any, marked: Callable[[str], str], key: str = "") -> Any:
    if key in _KEPT:
        return value
    if isinstance(value, dict):
        return {name: _marked(each, marked, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_marked(each, marked) for each in value]
    if isinstance(value, str):
        return value + _ENDING if key in _IDS else marked(value)
    return value
