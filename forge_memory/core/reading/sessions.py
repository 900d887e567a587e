"""Names for what happens in a coding agent's session, the same in every copy of its log and in its hooks."""

import re
import unicodedata

from dream.model import digest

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


def only_assents(words: str) -> bool:
    """Whether it goes on with the request before it, as "yes, please do" does."""
    return bool(_ASSENT.fullmatch(words.strip()))


def within_checkout(path: object, root: str) -> object:
    """Relative to the checkout if it lies there, so that all clones and worktrees name a file alike."""
    if root and isinstance(path, str) and path.startswith((f"{root}/", f"{root}\\")):
        inside = path[len(root) + 1 :].replace("\\", "/")
        return re.sub(r"\A\.(?:claude/)?worktrees/[^/]+/", "", inside)
    return path
