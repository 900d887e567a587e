"""The simulated machine: which commands it has, and what it prints for those that it lacks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from benchmarks.learning.removals import SUCCESSORS, Removal
from benchmarks.learning.shell import PLACEHOLDER, Call, Command, calls

_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")


@dataclass(frozen=True)
class Action:
    command: str
    ok: bool = True
    output: str = ""


@dataclass(frozen=True)
class Machine:
    removed: tuple[Removal, ...] = ()

    def run(self, script: str) -> Action:
        errors = [error for _, error in self._results(script)]
        return Action(script, ok=not any(errors[-1:]), output="\n".join(filter(None, errors)))

    def effects(self, scripts: Sequence[str]) -> list[Command]:
        """The commands that were reached and worked, in order."""
        return [command for script in scripts for command, error in self._results(script) if not error]

    def equivalent(self, command: Command) -> Command | None:
        """How this machine does what the command did before anything was removed, if it can."""
        if removal := self._removal_of(command):
            return command.under(removal.successor) if removal.successor else None
        return command

    def _results(self, script: str) -> Iterator[tuple[Command, str]]:
        error = ""
        for call in calls(script):
            if not (error and call.conditional):
                error = self._error(call)
                yield call.command, error

    def _error(self, call: Call) -> str:
        shell = "bash: line 1" if call.in_subshell else "bash"
        if PLACEHOLDER in _QUOTED.sub("", call.command.text):
            # To a shell it is a redirection.
            return f"{shell}: value: No such file or directory"
        removal = self._removal_of(call.command)
        if removal and removal.error:
            return removal.error
        if not removal and not self._is_yet_to_come(call.command.program):
            return ""
        if call.sudo:
            return f"sudo: {call.invoked_as}: command not found"
        reason = "No such file or directory" if "/" in call.invoked_as else "command not found"
        return f"{shell}: {call.invoked_as}: {reason}"

    def _removal_of(self, command: Command) -> Removal | None:
        return next((removal for removal in self.removed if command.uses(removal.tool)), None)

    def _is_yet_to_come(self, program: str) -> bool:
        return program in SUCCESSORS.values() and all(one.successor != program for one in self.removed)
