"""Which files a shell statement edits, and what it leaves in them."""

import re
from collections.abc import Sequence

from dream.actions.arguments import Command
from dream.actions.operation import StepToken
from dream.patterns import regex

_SUBSTITUTION = regex(r"s([/|#,@])((?:(?!\1).){1,500})\1((?:(?!\1).){0,500})\1g?")
_BY_LINE_NUMBER = regex(
    r"""(?<!\| )\b(?:sed|ed|ex)\b[^|\n]{0,40}?\s['"]?\d+(?:,[+\d$]+)? ?[acdirs{]|^@@ -\d|\blines\[\d"""
    r"""|"(?:\w{0,20}_)?line(?:_?n(?:o|um|umber)|_start|_end)?": \d|^edit \d+:\d|\\n@@ -\d""",
    re.MULTILINE,
)
_PRINTERS = ("echo", "printf", "cat")


def edit_of(
    commands: Sequence[Command], redirects: Sequence[tuple[str, str]], fed: str
) -> tuple[list[str], tuple[StepToken, ...]]:
    """The files that it edits other than by redirection, and its effect where that is plain."""
    edited = [file for command in commands for file in _edited(command)]
    if not commands or len({*edited, *(file for _, file in redirects)}) != 1:
        return edited, ()
    first, *rest = commands
    if first.program == "sed" and edited and not rest and len(first.values) == 2:
        return edited, _substitution(first.words[next(iter(first.values))], edited[0])
    if first.program not in _PRINTERS or [each.program for each in rest] not in ([], ["tee"]):
        return edited, ()
    said = [first.words[at] for at in first.operands if not first.words[at].startswith("%s")]
    if first.program == "cat" and (said or not fed):
        return edited, ()
    mode, file = redirects[0] if redirects else (">>" if "-a" in commands[-1].options else ">", edited[0])
    content = " ".join([*said, fed]).replace("\\n", " ").split()
    return edited, (StepToken(mode), StepToken(file, True), StepToken(" ".join(content), True))


def is_by_line_number(step: str) -> bool:
    """Such an edit fits one state of one file."""
    return bool(_BY_LINE_NUMBER.search(step))


def _edited(command: Command) -> list[str]:
    files = [command.words[at].removeprefix("./") for at in command.operands]
    if command.program == "tee":
        return [file for file in files if file != "/dev/null"]
    if command.program != "sed" or not any(each.startswith(("-i", "--in-place")) for each in command.options):
        return []
    return files[1:] if command.options.isdisjoint(("-e", "-f", "--expression")) else files


def _substitution(expression: str, file: str) -> tuple[StepToken, ...]:
    """Words that stand on both sides only say where to look."""
    if not (found := _SUBSTITUTION.fullmatch(expression)):
        return ()
    old, new = found[2].removeprefix("^").removesuffix("$").split(), found[3].split()
    gone, come = ([word for word in one if word not in other] for one, other in ((old, new), (new, old)))
    changed = (StepToken(" ".join(gone), True), StepToken(" ".join(come), True))
    return (StepToken("s"), StepToken(file, True), *changed) if gone and come else ()
