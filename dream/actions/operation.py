"""What every reader makes of an action."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from dream.model import PLACEHOLDER


class StepToken(NamedTuple):
    """One word of an operation's canonical form. Only a value can ever be a slot."""

    text: str
    is_value: bool = False


@dataclass(frozen=True, slots=True)
class Value:
    """Where a value stands in the text that was read, without its quotes."""

    start: int
    end: int
    kind: Literal["word", "first word", "variable", "field", "number"] = "word"
    """A program's first word may be a subcommand or a script. A field is one datum, and has no parts."""
    name: str = ""
    """The argument or flag that it was given for."""

    def moved(self, by: int) -> "Value":
        return replace(self, start=self.start + by, end=self.end + by)


@dataclass(frozen=True, slots=True, kw_only=True)
class Operation:
    """One thing that an action does. Nothing in it depends on the task."""

    text: str
    """As it ran. The operations inside one `bash -c` all have its whole text."""
    inner: str = ""
    """For one of those, its own."""
    tokens: tuple[StepToken, ...]
    """The same for every spelling."""
    program: str
    path: str = ""
    """The program as it was typed, if that is in a folder that is not the system's."""
    subcommand: str = ""
    options: frozenset[str] = frozenset()
    """The names of its flags, arguments and variables."""
    modifiers: tuple[str, ...] = ()
    """What `tokens` leaves out and may yet matter, such as `sudo` or the program's folder."""
    commands: tuple[tuple[str, ...], ...] = ()
    """In a shell, each program that it runs, with its arguments."""
    outline: str = PLACEHOLDER
    """What stands where programs and flags do, with a placeholder for every value. See `known_only`."""
    effect: tuple[StepToken, ...] = ()
    """What it leaves in a file, where that is known, by whatever means."""
    values: tuple[Value, ...] = ()
    writes: tuple[str, ...] = ()
    read_only: bool = False
    browses: bool = False
    """It only shows files or text, so its output is no report on itself."""
    hides_status: bool = False
    """It may succeed though its program fails, as before a pipe."""
    is_call: bool = False
    joint: str = "\n"
    """What joins it to the operation before it."""
    bound: bool = False
    """Its neighbours in the action depend on it, so it is never trimmed away."""

    @property
    def verb(self) -> str:
        return f"{self.program} {self.subcommand}".rstrip()

    @property
    def arguments(self) -> list[str]:
        return [token.text for token in self.tokens if token.is_value]


Reader = Callable[[str], tuple[Operation, ...] | None]
"""None if the text is not in the reader's language."""


def with_values(tokens: Iterable[StepToken], change: Callable[[str], str]) -> list[str]:
    return [change(token.text) if token.is_value else token.text for token in tokens]
