"""Which files a shell statement edits, and what it leaves in them."""

import re
from collections.abc import Sequence

from dream.actions.arguments import Command
from dream.actions.operation import Token

_SUBSTITUTION = re.compile(r"s([/|#,@])((?:(?!\1).){1,500})\1((?:(?!\1).){0,500})\1g?")
_BY_LINE_NUMBER = re.compile(
    r"""\b(?:sed|ed|ex)\b[^|\n]{0,40}?\s['"]?\d+(?:,[+\d$]+)? ?[acdirs{]|^@@ -\d|\blines\[\d"""
    r"""|"(?:\w*line(?:_?n\w*|_start|_end)?)": \d|^edit \d+:\d""",
    re.MULTILINE,
)
_PRINTERS = ("echo", "printf", "cat")

Run = tuple[Command, list[str]]


def edit_of(
    runs: Sequence[Run], redirects: Sequence[tuple[str, str]], fed: str
) -> tuple[list[str], tuple[Token, ...]]:
    """The files that it edits other than by redirection, and its effect where that is plain."""
    edited = [file for run in runs for file in _edited(*run)]
    if not runs or len({*edited, *(file for _, file in redirects)}) != 1:
        return edited, ()
    (first, words), last = runs[0], runs[-1][0]
    if len(runs) == 1 and first.program == "sed" and edited:
        return edited, _substitution(words[next(iter(first.values))], edited[0]) * (len(first.values) == 2)
    if first.program not in _PRINTERS or [each.program for each, _ in runs[1:]] not in ([], ["tee"]):
        return edited, ()
    said = [words[at] for at in first.operands if not words[at].startswith("%s")]
    if first.program == "cat" and said:
        return edited, ()
    mode, file = redirects[0] if redirects else (">>" if "-a" in last.options else ">", edited[0])
    content = " ".join([*said, fed]).replace("\\n", " ").split()
    return edited, (Token(mode), Token(file, True), Token(" ".join(content), True))


def is_by_line_number(step: str) -> bool:
    """Such an edit fits one state of one file."""
    return bool(_BY_LINE_NUMBER.search(step))


def _edited(command: Command, words: list[str]) -> list[str]:
    files = [words[at].removeprefix("./") for at in command.operands]
    if command.program == "tee":
        return [file for file in files if file != "/dev/null"]
    in_place = any(option.startswith(("-i", "--in-place")) for option in command.options)
    return files["-e" not in command.options :] if command.program == "sed" and in_place else []


def _substitution(expression: str, file: str) -> tuple[Token, ...]:
    """Words that stand on both sides only say where to look."""
    if not (found := _SUBSTITUTION.fullmatch(expression)):
        return ()
    old, new = found[2].removeprefix("^").removesuffix("$").split(), found[3].split()
    gone, come = ([word for word in one if word not in other] for one, other in ((old, new), (new, old)))
    changed = (Token(" ".join(gone), True), Token(" ".join(come), True))
    return (Token("s"), Token(file, True), *changed) if gone and come else ()
