"""Put stored text into Markdown so that it stays text, and lay lines out within a budget."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from dream.actions.calls import compact
from dream.fitting.blanks import without_records
from dream.model import PLACEHOLDER
from dream.traces.steps import steps_in
from forge_memory.core.masking import mask
from forge_memory.core.tokens import count_tokens

Section = Literal["Requirements", "Pitfalls", "Notes", "Workflows"]

_HOME = re.compile(
    r"(?<![\w.~-])(?:(?:/var)?/home/(?!linuxbrew/)|(?:(?:/mnt)?/[a-z]|[A-Za-z]:)?/Users/|[A-Za-z]:\\+Users\\+)"
    r"""[^/\\\s'"`:,;)]+"""
)
_HOME_IN_A_NAME = re.compile(r"(?<=/-Users-)[^-/\s]+|(?<=/-home-)[^-/\s]+")
"""Claude Code names a project's folder after its path."""
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_CODE_SPAN = re.compile(r"(?<!`)`([^`]+)`(?!`)")
_MARKUP = re.compile(r"[\\`*\[\]<&~|@]|(?<![^\W_])_|_(?![^\W_])|^[-+#>=]|(?<=\d)[.)](?= )")
# Claude Code runs !`this` as it loads a skill, even inside code.
_RUNS = re.compile(r"(?<=!)(?=`)|(?<=`)(?=!)")


@dataclass(frozen=True, kw_only=True)
class Line:
    section: Section
    id: str
    says: str
    evidence: str
    worth: float
    """The share of tasks that it is likely to help. The budget keeps the highest."""

    def __str__(self) -> str:
        return _RUNS.sub(" ", f"- {self.says} ({self.evidence}; {self.id})")


def code(text: str) -> str:
    """For text from logs: a code span, without addresses, record ids or the names of home folders."""
    homeless = _HOME_IN_A_NAME.sub(PLACEHOLDER, _HOME.sub("~", _one_line(text)))
    return _span(without_records(homeless, ()))


def prose(text: str) -> str:
    """For a person's words. Their code spans stay, and nothing else is markup."""
    parts = _CODE_SPAN.split(_one_line(text))
    return "".join(_span(e) if at % 2 else _MARKUP.sub(r"\\\g<0>", e) for at, e in enumerate(parts))


def in_turn(steps: Sequence[str]) -> str:
    """Empty if a step cannot be shown on one line as it ran, as a script or a tab cannot."""
    return ", then ".join(code(compact(line)) for line in lines_of(steps))


def lines_of(steps: Sequence[str]) -> list[str]:
    if not all(each.text.replace("\\\n", "").isprintable() for each in steps_in(tuple(steps))):
        return []
    return [line for step in steps for line in step.replace("\\\n", "").split("\n") if line.strip()]


def _one_line(text: str) -> str:
    # Masked again, since the rules or the operator's patterns may be newer than the text.
    plain = " ".join(each.strip() for each in re.split(r"[\t\r\n]+", _COLOUR.sub("", mask(text)))).strip()
    return "".join(each if each.isprintable() else "\ufffd" for each in plain)


def _span(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if len(fence) > 1 or not text else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def within_budget(heading: str, lines: Sequence[Line], max_tokens: int) -> tuple[str, list[Line]]:
    """The lines that fit, by section and then alphabetically, so that new evidence moves none."""
    kept: list[Line] = []
    for line in sorted(lines, key=lambda each: (-each.worth, each.id)):
        if count_tokens(_laid_out(heading, [*kept, line])) <= max_tokens:
            kept.append(line)
    kept.sort(key=lambda e: (get_args(Section).index(e.section), e.says.lstrip("` ").casefold(), e.id))
    return _laid_out(heading, kept) if kept else "", kept


def _laid_out(heading: str, lines: Sequence[Line]) -> str:
    blocks = [_RUNS.sub(" ", heading)]
    for section in get_args(Section):
        if found := [str(each) for each in lines if each.section == section]:
            blocks += f"### {section}", "\n".join(found)
    return "\n\n".join(blocks) + "\n"
