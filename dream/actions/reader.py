"""The one way from an action to its operations."""

import re
from dataclasses import replace

from dream.actions.calls import call_operation, call_text, read_bracketed, read_call, read_plain
from dream.actions.operation import Operation, Reader
from dream.actions.shell import read_shell
from dream.actions.sql import read_sql
from dream.memos import memoized
from dream.model import Action

_READERS: tuple[Reader, ...] = (read_call, read_sql, read_bracketed, read_shell)
_SHELL_TOOL = re.compile(
    r"(run_|exec(ute)?_)?(bash|shell|sh|terminal|command)(_command)?|exec", re.IGNORECASE
)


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
        texts = (action.args.get(name) for name in ("command", "cmd", "script", "keystrokes"))
        return next((text for text in texts if isinstance(text, str)), None)
    return action.command


def action_text(action: Action) -> str:
    script = shell_text(action)
    return call_text(str(action.tool), action.args) if script is None else script
