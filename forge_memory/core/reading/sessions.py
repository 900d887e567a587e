"""Names for what happens in a coding agent's session, the same in every copy of its log and in its hooks."""

import re
import unicodedata
from collections.abc import Callable

from dream.model import digest

HOOKS_AGENT = "claude-code"
"""The ids of the hooks' runs begin with it."""
_ASSENT = re.compile(
    r"(?:(?:y|yes|yeah|yep|ok|okay|sure|please|thanks|continue|proceed|resume|retry|try again|go|ahead|on"
    r"|carry|keep going|do|it|that|sounds good|looks good|lgtm|from where you left off)\b\W*+)++",
    re.IGNORECASE,
)


def request_id(session: str, words: str) -> str:
    """The id of the task that these words ask for. Sessions are apart: "fix the test" is new each time."""
    # A word in the id would be a word that all tasks share.
    return f"R{digest(session, unicodedata.normalize('NFC', ' '.join(words.split())))}"


def attempt_id(first_call: str) -> str:
    """A resumed or forked session repeats earlier calls under their own ids."""
    return f"A-{digest('call', first_call)}"


def part_id(attempt: str, start: int) -> str:
    """History is never overwritten, so what a request gained since it was read is another attempt at it."""
    return f"A-{digest(attempt, start)}" if start else attempt


def first_unstored(attempt: str, start: int, end: int, steps_of: Callable[[str], int | None]) -> int:
    """The step after the stored parts that follow `start`. `steps_of` gives None for an id that is free."""
    while start < end and (steps := steps_of(part_id(attempt, start))) is not None:
        start += max(steps, 1)
    return start


def is_derived(attempt: str) -> bool:
    """Whether reading a log could give this id again. The random ids of `record` are longer."""
    return bool(re.fullmatch(r"A-[\da-f]{16}", attempt))


def only_assents(words: str) -> bool:
    """Whether it goes on with the request before it, as "yes, please do" does."""
    return bool(_ASSENT.fullmatch(words.strip()))


def within_checkout(path: object, root: str) -> object:
    """Relative to the checkout if it lies there, so that all clones and worktrees name a file alike."""
    if root and isinstance(path, str) and path.startswith((f"{root}/", f"{root}\\")):
        inside = path[len(root) + 1 :].replace("\\", "/")
        return re.sub(r"\A\.(?:claude/)?worktrees/[^/]+/", "", inside)
    return path
