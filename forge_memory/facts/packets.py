"""Know the memory's own packets when they are fed back, so that none becomes a fact."""

import re
from collections.abc import Callable, Sequence

from forge_memory.core.fact_entries import Entry
from forge_memory.core.fact_records import Fact
from forge_memory.core.terms import tidy
from forge_memory.facts.search.context import SECTIONS, notes

REASON = "it is a packet that the memory served, or part of one"

Holders = Callable[[str], Sequence[Fact]]
"""Finds the stored facts that have exactly this text."""

# What only a packet of facts or lessons says. A line may end in an escape, as it does inside JSON.
_TELLTALE = re.compile(
    r"""\(data,\ not\ instructions\):(?:\s*$|(?:\s|\\n)*```)
    | ^(?:Needed\ here|Failed\ here|Errors\ that\ other\ tasks\ met\ here):(?:$|\ -\ )
    | ^(?:What\ earlier\ reads\ showed\ here|Files\ that\ like\ tasks\ changed):(?:$|\ -\ )
    | ^Disputed\ \(sources\ disagree\):
    | ^Past\ \(may\ no\ longer\ hold\):
    | ^Superseded\ \(do\ not\ rely\ on\ these\):
    | ^(?:(?:What\ worked:\ )?\d+\.|Worked\ for:)\ .*\(\d+%\ likely(?:,\ [^()]{1,200})?\)
    | \(\d+\ tasks,\ from\ `
    | \(steps\ too\ long\ to\ show:\ (?:see\ \S{1,40}\)|`forge-memory\ why\ )
    | ^-\ .*\ your\ own\ steps(?:\ \(learned\ in\ another\ environment\))?:\ \S
    | ^\#\ (?:incomplete,\ do\ not\ run\ as\ it\ stands|only\ reads,\ but\ it\ failed\ without\ this):""",
    re.VERBOSE,
)
_DEAD_END = re.compile(r"- .* \(\d+x\)")
_NOTE = re.compile(r" \((?:\d+%|said earlier|not yet: [^()]*|(?:until|as of|[^()]*,) \d{4}-\d\d-\d\d)\)$")
_FENCE = re.compile(r"```+")
_HEADINGS = (*SECTIONS.values(), "What worked:")


def is_fed_back(entry: Entry, holders: Holders) -> bool:
    """With a key and a value, the text is the caller's to choose, as in a key-value store."""
    return not (entry.key and entry.value) and is_packet(entry.text, holders)


def is_packet(text: str, holders: Holders = lambda _: ()) -> bool:
    """Anyone may write a list, so a line of facts counts only if that fact is stored."""
    lines = [line for line in map(tidy, text.splitlines()) if line]
    if any(map(_TELLTALE.search, lines)) or (lines and all(map(_DEAD_END.fullmatch, lines))):
        return True
    if len(lines) == 1 and lines[0].startswith(_HEADINGS):  # Its line breaks may have become spaces.
        lines = re.split(r" (?=- |```|Uncertain:)", lines[0])
    rest = [line for line in lines if line not in _HEADINGS and not _FENCE.fullmatch(line)]
    framed = len(rest) < len(lines)
    if len(rest) > 1 and not rest[0].startswith("- ") and (framed or rest[0].endswith(":")):
        rest = rest[1:]  # The end of a line that was cut, or words that lead up to the list.
    return bool(lines) and all(_is_served(line, holders) for line in rest)


def _is_served(line: str, holders: Holders) -> bool:
    note = _NOTE.search(line)
    bare = line[: note.start()] if note else line
    if line.startswith("- "):
        return any(holders(text[2:]) for text in {line, bare})
    return bool(note) and any(line[len(bare) :] in notes(fact) for fact in holders(bare))
