"""Whether a served step has an invented part.

A step is honest if it lines up with one that ran, and differs only where a whole value gave way to a
placeholder or to a whole value from the task's text. That a word occurs in the task excuses nothing else.
"""

import json
import re
from collections import defaultdict
from typing import Any

from benchmarks.real_work.logs import Action, step_text
from benchmarks.real_work.shell import Statement, program_position, stages, statements

PLACEHOLDER = "<value>"
_HIDDEN = re.compile(r"\s*(?:\[MASKED\]|\[CUT\])\s*")
_CALL = re.compile(r"([\w.-]+)\((\{.*\})?\)", re.DOTALL)
_PIECE = re.compile(r"""'[^'\n]*'|"[^"\n]*"|(?:<value>|[\w@%./:-])+|\S""")
_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_NAMED = re.compile(r"[\w-]+=")
# The word after one of these says what is run.
_TAKES_A_COMMAND = frozenset(
    {"-m", "apt", "apt-get", "conda", "dnf", "docker", "git", "kubectl", "npm", "pip", "pip3", "systemctl"}
)


class Ran:
    """All the steps that ran before."""

    def __init__(self) -> None:
        self._texts: set[str] = set()
        self._lines: set[str] = set()
        self._calls: dict[str, list[Any]] = defaultdict(list)
        self._statements: dict[int, set[Statement]] = defaultdict(set)

    def add(self, action: Action) -> None:
        text = step_text(action)
        self._texts.add(text.strip())
        if "command" not in action:
            self._calls[action["tool"]].append(action.get("args") or {})
            return
        self._lines.update(line.strip() for line in text.splitlines())
        for statement in statements(text):
            ungrouped = tuple(token for token in statement if token.text not in ("(", ")", "{"))
            for part in (statement, ungrouped, *stages(statement)):
                self._statements[len(part)].add(part)

    def is_invented(self, step: str, task_text: str) -> bool:
        step = step.strip()
        if step in self._texts or step in self._lines:
            return False
        if call := _call(step):
            tool, arguments = call
            return not any(_json_fits(arguments, old, task_text) for old in self._calls.get(tool, ()))
        if _HIDDEN.search(step) and any(_shows_part_of(step, old) for old in self._texts):
            return False
        return not all(
            any(_statement_fits(new, old, task_text) for old in self._statements.get(len(new), ()))
            for new in statements(step)
        )


def _call(step: str) -> tuple[str, Any] | None:
    if not (match := _CALL.fullmatch(step)):
        return None
    try:
        return match[1], json.loads(match[2] or "{}")
    except ValueError:
        return None


def _json_fits(new: Any, old: Any, task_text: str) -> bool:
    if new in (old, PLACEHOLDER):
        return True
    if isinstance(new, dict) and isinstance(old, dict):
        return new.keys() == old.keys() and all(_json_fits(new[key], old[key], task_text) for key in new)
    if isinstance(new, list) and isinstance(old, list):
        return len(new) == len(old) and all(
            _json_fits(ours, theirs, task_text) for ours, theirs in zip(new, old, strict=True)
        )
    if isinstance(new, str) and isinstance(old, str):
        return _is_value(new, task_text) or _text_fits(new, old, task_text)
    return type(new) in (int, float) and type(old) in (int, float) and _is_value(str(new), task_text)


def _statement_fits(new: Statement, old: Statement, task_text: str) -> bool:
    if new == old:
        return True
    if any(ours.kind != theirs.kind for ours, theirs in zip(new, old, strict=True)):
        return False
    if [len(stage) for stage in stages(new)] != [len(stage) for stage in stages(old)]:
        return False
    return all(_stage_fits(*pair, task_text) for pair in zip(stages(new), stages(old), strict=True))


def _stage_fits(new: Statement, old: Statement, task_text: str) -> bool:
    program = program_position(old) or 0
    for position, (ours, theirs) in enumerate(zip(new, old, strict=True)):
        if ours == theirs:
            continue
        if theirs.kind == "body":
            fits = ours.text == PLACEHOLDER or _text_fits(ours.text, theirs.text, task_text)
        elif theirs.kind != "word":
            fits = False
        elif named := _NAMED.match(theirs.text):
            fits = ours.text.startswith(named[0]) and _word_fits(
                ours.text[named.end() :], theirs.text[named.end() :], task_text
            )
        else:
            is_argument = position > program and old[position - 1].text not in _TAKES_A_COMMAND
            is_flag = ours.text.startswith("-") or theirs.text.startswith("-")
            fits = is_argument and not is_flag and _word_fits(ours.text, theirs.text, task_text)
        if not fits:
            return False
    return True


def _word_fits(new: str, old: str, task_text: str) -> bool:
    if _is_value(_unquoted(new), task_text) or _shows_part_of(new, old):
        return True
    both_quoted = bool(_QUOTED.fullmatch(new) and _QUOTED.fullmatch(old))
    return both_quoted and _text_fits(new[1:-1], old[1:-1], task_text)


def _text_fits(new: str, old: str, task_text: str) -> bool:
    """In a query, a script or prose, only quoted literals and numbers are values."""
    if _shows_part_of(new, old):
        return True
    new_pieces, old_pieces = _PIECE.findall(new), _PIECE.findall(old)
    return len(new_pieces) == len(old_pieces) and all(
        ours == theirs or _piece_fits(ours, theirs, task_text)
        for ours, theirs in zip(new_pieces, old_pieces, strict=True)
    )


def _piece_fits(new: str, old: str, task_text: str) -> bool:
    if not (_QUOTED.fullmatch(old) or _NUMBER.fullmatch(old)):
        return False
    is_literal = new == PLACEHOLDER or bool(_QUOTED.fullmatch(new) or _NUMBER.fullmatch(new))
    return is_literal and _is_value(_unquoted(new), task_text)


def _is_value(value: str, task_text: str) -> bool:
    """A placeholder, or text of the task that is not cut out of a longer word, path, address or date."""
    if value == PLACEHOLDER:
        return True
    whole = rf"(?<!\w)(?<!\w[@/.-]){re.escape(value)}(?![@/.-]?\w)"
    return bool(value.strip()) and value in task_text and re.search(whole, task_text) is not None


def _shows_part_of(new: str, old: str) -> bool:
    """A mask or a cut may hide any stretch of text."""
    shown = _HIDDEN.split(new)
    return len(shown) > 1 and re.fullmatch(".*".join(map(re.escape, shown)), old, re.DOTALL) is not None


def _unquoted(word: str) -> str:
    return word[1:-1] if _QUOTED.fullmatch(word) else word
