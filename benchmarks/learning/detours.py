"""How the agent gets round a tool that is missing."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from benchmarks.learning.removals import COUNTERPARTS
from benchmarks.learning.repertoire import Repertoire
from benchmarks.learning.shell import Command, commands

_NOT_FOUND = re.compile(r"([^\s/:]+): (?:command not found|No such file or directory)")


@dataclass(frozen=True)
class Detour:
    """A tool to avoid, and what the agent has to put in its place."""

    tool: str
    program: str | None = None
    fix: Command | None = None

    def worked_out(self) -> "Detour":
        return replace(self, program=COUNTERPARTS.get(self.tool))

    def informed_by(self, way_out: Sequence[str], repertoire: Repertoire) -> "Detour":
        """A way out applies if it shows the tool's counterpart, or another approach to this very task."""
        steps = [repertoire.adapted(step) for step in commands(*way_out) if not step.uses(self.tool)]
        if any(step.program == COUNTERPARTS.get(self.tool) for step in steps):
            return self.worked_out()
        return replace(self, fix=self.fix or repertoire.fix_among(steps))


def missing_tool(error: str, steps: Iterable[Command]) -> str | None:
    """The program or subcommand of these steps that the error complains of."""
    programs, quoted = _NOT_FOUND.findall(error), re.findall(r"'([\w-]+)'", error)
    for step in steps:
        if step.program in programs:
            return step.program
        if step.words[1:] and step.words[1] in quoted:
            return " ".join(step.words[:2])
    return None


def rerouted(steps: Iterable[Command], detours: Sequence[Detour], repertoire: Repertoire) -> list[Command]:
    """A step that needs a missing tool is replaced where a way is known, and otherwise left out."""
    result = []
    for step in steps:
        detour = next((one for one in detours if step.uses(one.tool)), None)
        if detour is None:
            result.append(step)
        elif detour.program:
            result.append(step.under(detour.program))
        elif detour.fix and repertoire.fix_among([step]):
            result.append(detour.fix)
    return result
