"""The errors that an attempt met, and what the agent ran next."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.real_work.logs import Action, Attempt, failed
from benchmarks.real_work.shell import programs

WITHIN = 5
# A packet cuts a long line, so errors are told apart, and found in a packet, by how they begin.
_COMPARED = 100
_ERROR = re.compile(
    r"(?:[\w.]*(?:Error|Exception)|[\w.]+\.exceptions\.\w+): "
    r"|\S+: .*(?:command not found|No such file|No module named|Permission denied)"
)
# These come from the agent's own edits, and say nothing about the place.
_LEFT_OUT = re.compile(r"(?:Assertion|Syntax|Indentation)Error")
# An agent runs these all the time, so that one follows an error says nothing.
_LOOKS = frozenset({"cat", "echo", "find", "grep", "head", "ls", "nl", "pwd", "sed", "tail", "wc", "which"})


@dataclass(frozen=True, kw_only=True)
class Stumble:
    signature: str
    output: str
    way_out: str | None
    """The first other program that soon succeeded, but for those that only show or edit text."""


def stumbles(attempt: Attempt) -> list[Stumble]:
    """Each distinct error of a failed command, where the attempt first met it."""
    found: dict[str, Stumble] = {}
    for position, action in enumerate(attempt.actions):
        signature = signature_of(action.get("output", "")) if failed(action) and "command" in action else None
        if signature and signature not in found:
            way_out = _way_out(action, attempt.actions[position + 1 : position + 1 + WITHIN])
            found[signature] = Stumble(signature=signature, output=action["output"], way_out=way_out)
    return list(found.values())


def signature_of(output: str) -> str | None:
    line = _error_line(output)
    return None if line is None or _LEFT_OUT.match(line) else _plain(line)[:_COMPARED]


def quotes(text: str, signature: str) -> bool:
    return signature in _plain(text)


def _error_line(output: str) -> str | None:
    """The last one: a traceback ends with the error that stopped it. pytest puts `E` before it."""
    lines = (re.sub(r"^E\s+", "", line.strip()) for line in reversed(output.splitlines()))
    return next((line for line in lines if _ERROR.match(line)), None)


def _plain(text: str) -> str:
    """Without numbers and absolute folders. Names stay: another missing module is another error."""
    return " ".join(re.sub(r"\d+", "0", re.sub(r"(?<![\w.])/(?:[\w.-]+/)+", "", text)).split())


def _way_out(failure: Action, following: Sequence[Action]) -> str | None:
    own = programs(failure["command"])
    firsts = (programs(action.get("command", ""))[:1] for action in following if not failed(action))
    return next((name for first in firsts for name in first if name not in own and name not in _LOOKS), None)
