"""Tell what the user wrote from what Claude Code submits in the user's place."""

import re

# Its own blocks have tags of several words, such as <task-notification>, which HTML's elements do not.
_BLOCK = re.compile(r"\s*<([a-z]+(?:-[a-z]+)+|ide_[a-z_]+|channel|tick)(?:\s[^<>]{0,2000})?>")
_NEVER_TYPED = re.compile(r"task-notification|system-reminder|ide_\w+")
_FROM_OTHERS = re.compile(
    r"\A\s*(?:\[SYSTEM NOTIFICATION|Another Claude session sent a message)"
    r"|^<(?:teammate|cross-session|agent|non-user)-message[ >]",
    re.MULTILINE,
)
_APPENDED = re.compile(rf"^<(?:{_NEVER_TYPED.pattern})>", re.MULTILINE)
_PASTE_MARK = re.compile(r"^</?pasted_content\b.*\n?", re.MULTILINE)
_ENDS_LINE = re.compile(r"[ \t\r]*(?:\n|<|\Z)")


def users_words(prompt: str) -> str:
    """Empty for a notification, or a message from another agent."""
    if _FROM_OTHERS.search(prompt):
        return ""
    start = 0
    while block := _BLOCK.match(prompt, start):
        closing = f"</{block[1]}>"
        found = prompt.find(closing, block.end())
        end = len(prompt) if found < 0 else found + len(closing)
        if not _NEVER_TYPED.fullmatch(block[1]) and (found < 0 or not _ENDS_LINE.match(prompt, end)):
            break  # As in "<price-tag> shows no currency".
        start = end
    return _PASTE_MARK.sub("", _APPENDED.split(prompt[start:], maxsplit=1)[0]).strip()
