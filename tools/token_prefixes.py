"""Write the table of token prefixes again, from the installed Kingfisher: python tools/token_prefixes.py"""

import importlib
import re
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

from kingfisher_sdk import Rules

from forge_memory.core.secrets.shapes import PREFIXES

# Python's own reader of regular expressions has no public name.
_parser: Any = importlib.import_module("re._parser")

_HEADER = """\
# Made by tools/token_prefixes.py. Each line has a token's prefix, and its least and greatest length.
# From the rules in kingfisher-secret-scanner {version} (Apache-2.0, MongoDB, Inc.), which are those of
# Betterleaks (MIT, Zachary Rice) and of OSV-SCALIBR's Veles (Apache-2.0, Google LLC).
"""
_PREFIX = re.compile(r"[A-Za-z0-9][\w.~-]{2,}")
_LONGEST = 5_000
_MOST_SPELLINGS = 16
_PUBLIC = ("public", "project-api-key", "client-id")


def table() -> str:
    rules = Rules()
    details = (rules.detail(each["id"]) for each in rules.metadata() if each["visible"])
    found = {row for rule in details if not rule["id"].endswith(_PUBLIC) for row in _rows(rule["pattern"])}
    lines = (f"{prefix} {shortest} {longest}\n" for prefix, shortest, longest in sorted(found))
    return _HEADER.format(version=version("kingfisher-secret-scanner")) + "".join(lines)


def _rows(pattern: str) -> Iterator[tuple[str, int, int]]:
    """Nothing, for a rule that needs a name or an address beside the token."""
    if "://" in pattern:
        return
    in_python = pattern.replace("(?i)", "").replace("[[:alnum:]]", "[A-Za-z0-9]").replace(r"\z", r"\Z")
    try:
        parsed = _parser.parse(in_python)
    except re.error:
        return
    parts = [part for part in parsed if part[0] is not _parser.AT]
    if parts and parts[0][0] is _parser.SUBPATTERN and parts[0][1][0] == 1:
        parsed = parts[0][1][3]
    elif parsed.state.groups > 1:
        return
    for choice in parsed[0][1][1] if len(parsed) == 1 and parsed[0][0] is _parser.BRANCH else [parsed]:
        shortest, longest = choice.getwidth()
        for prefix in _spellings(choice)[0]:
            if _PREFIX.fullmatch(prefix) and shortest - len(prefix) >= 8:
                yield prefix, shortest, min(longest, _LONGEST)


def _spellings(parts: Any) -> tuple[list[str], bool]:
    """The literal texts that a match can begin with, and whether they are all of it."""
    found = [""]
    for kind, value in parts:
        if kind is _parser.AT:
            continue
        if kind is _parser.LITERAL:
            choices = [([chr(value)], True)]
        elif kind is _parser.IN and len(value) < 4 and all(each[0] is _parser.LITERAL for each in value):
            choices = [([chr(code) for _, code in value], True)]
        elif kind in (_parser.SUBPATTERN, _parser.BRANCH):
            choices = [*map(_spellings, value[1] if kind is _parser.BRANCH else [value[3]])]
        else:
            return found, False
        longer = [start + text for start in found for texts, _ in choices for text in texts]
        if len(longer) > _MOST_SPELLINGS:
            return found, False
        found = longer
        if not all(is_whole for _, is_whole in choices):
            return found, False
    return found, True


if __name__ == "__main__":
    PREFIXES.write_text(table(), encoding="utf-8")
