"""The one way from an action to its operations."""

import re
import shlex
from dataclasses import replace

from dream.actions.calls import call_operation, call_text, read_bracketed, read_call, read_plain
from dream.actions.operation import Operation, Reader
from dream.actions.shell import read_shell
from dream.actions.sql import read_sql
from dream.memos import memoized
from dream.model import Action
from dream.patterns import regex

_READERS: tuple[Reader, ...] = (read_call, read_sql, read_bracketed, read_shell)
_SHELL_TOOL = regex(
    r"(run_|exec(ute)?_|local_)?(bash|shell|sh|terminal|command)(_command)?|exec", re.IGNORECASE
)
_RUNS_A_SCRIPT = regex(r"(?:\S*/)?(?:ba|z|da)?sh -l?c")


@memoized(8192)
def read(text: str) -> tuple[Operation, ...]:
    """By the first reader that knows the language."""
    found = (reader(text) for reader in _READERS)
    operations = next((each for each in found if each is not None), None)
    return read_plain(text) if operations is None else operations


def operations_of(action: Action) -> tuple[Operation, ...]:
    script = shell_text(action)
    if script is None:
        found: tuple[Operation, ...] = (call_operation(action.tool or "", action.args, action_text(action)),)
    else:
        found = read(script)
    if action.read_only is None:
        return found
    return tuple(replace(each, read_only=action.read_only) for each in found)


def shell_text(action: Action) -> str | None:
    if action.tool is not None and _SHELL_TOOL.fullmatch(action.tool) and isinstance(action.args, dict):
        given = (action.args.get(name) for name in ("command", "cmd", "script", "keystrokes"))
        texts = (*map(_script_of, given), _lines_of(action.args.get("commands")))
        return next((text for text in texts if text is not None), None)
    return action.command


def _script_of(given: object) -> str | None:
    """Text, or a program and its arguments. Of `bash -lc SCRIPT`, the script is what ran."""
    if not isinstance(given, list) or _lines_of(given) is None:
        return given if isinstance(given, str) else None
    is_wrapped = len(given) == 3 and _RUNS_A_SCRIPT.fullmatch(" ".join(given[:2]))
    return str(given[2]) if is_wrapped else shlex.join(given)


def _lines_of(given: object) -> str | None:
    is_texts = isinstance(given, list) and given and all(isinstance(each, str) for each in given)
    return "\n".join(given) if is_texts and isinstance(given, list) else None


def action_text(action: Action) -> str:
    script = shell_text(action)
    return call_text(str(action.tool), action.args) if script is None else script
