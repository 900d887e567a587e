"""The operations that steps run: a program or a tool, with its subcommand."""

from collections.abc import Iterable
from typing import NamedTuple

from dream.actions.arguments import parse_command
from dream.actions.reader import read
from dream.memos import memoized
from dream.model import SLOT, Source
from dream.patterns import regex
from dream.traces.signatures import speaker_of

_NAME = regex(r"[^\W\d][\w.+/-]{0,199}")
_BETWEEN_WORDS = regex(r"[\W_]+|(?<=[a-z])(?=[A-Z])")


class Operation(NamedTuple):
    program: str
    subcommand: str = ""

    @property
    def name(self) -> str:
        is_module = self.subcommand and self.program.startswith("python")
        return f"{self.program} {'-m ' if is_module else ''}{self.subcommand}".rstrip()

    @property
    def words(self) -> str:
        """An index takes `create_event` for one word."""
        return " ".join(_BETWEEN_WORDS.split(self.name)).strip()


def operations_in(steps: Iterable[str]) -> list[Operation]:
    """In order, with each program of a pipeline."""
    return list(dict.fromkeys(each for step in steps for each in _run_by(step)))


def failed_operation(meeting: Source) -> Operation | None:
    """Of a pipeline, the program that the error names, or else the first."""
    operations, speaker = operations_in([meeting.summary]), speaker_of(meeting.texts[0])
    return max(operations, key=lambda each: each.program == speaker, default=None)


@memoized(8192)
def _run_by(step: str) -> tuple[Operation, ...]:
    found = []
    # To a shell, a slot's brackets would redirect. A number fits wherever a value does, and is no name.
    for each in read(SLOT.sub("0", step)):
        # The reader guesses at an unknown program's subcommand, and that guess may be a task's own value.
        commands = [parse_command(line) for line in each.commands]
        found += [(one.program, one.subcommand) for one in commands] or [(each.program, each.subcommand)]
    return tuple(
        Operation(program, subcommand if _NAME.fullmatch(subcommand) else "")
        for program, subcommand in found
        if _NAME.fullmatch(program)
    )
