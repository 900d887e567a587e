"""Fit one item's procedure to another, where the two differ by their own names."""

import difflib
import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from dream.model import Item
from dream.names import VERBS
from dream.words import STOP_WORDS, WORD, words

_LONGEST_NAME = 6
_MOST_WORDS = 200
_JOINT = re.compile(r"[-_./@:+ ]")
# A name goes into a command that someone may run, so it must not be able to act as shell syntax.
_SAFE_NAME = re.compile(r"\w(?:[\w./@:+ -]*\w)?")
_VALUE = re.compile(r"[/\w][\w./@:+-]*\w|\w")


@dataclass(frozen=True, slots=True)
class Swap:
    old: str
    new: str

    def spelled_like(self, found: str) -> str | None:
        """The new name, with the joints and the case that the old one has where it was found."""
        joint = next(iter(_JOINT.findall(found)), "")
        new = self.new if found.lower() == self.old.lower() else joint.join(WORD.findall(self.new))
        if " " in new and " " not in found:
            return None
        if WORD.findall(found) == WORD.findall(self.old):
            return new
        if found.isupper() or found.islower():
            return new.upper() if found.isupper() else new.lower()
        return joint.join(word.capitalize() for word in WORD.findall(self.new))


@dataclass(frozen=True, slots=True)
class Swaps:
    swaps: tuple[Swap, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.swaps)

    def used_in(self, text: str) -> "Swaps":
        used = {swap for _, _, swap, _ in self._find(text)}
        return Swaps(tuple(swap for swap in self.swaps if swap in used))

    def apply(self, text: str) -> str:
        pieces, done = [], 0
        for start, end, _, new in self._find(text):
            pieces += [text[done:start], new]
            done = end
        return "".join(pieces) + text[done:]

    def _find(self, text: str) -> Iterator[tuple[int, int, Swap, str]]:
        """Each whole name in the text, however it is joined: `a_b`, `a.b` and `AB` are one name."""
        squashed = _squash(text)
        present = [(_squash(swap.old), swap) for swap in self.swaps if _squash(swap.old) in squashed]
        tokens = list(WORD.finditer(text)) if present else []
        done = 0
        for index, token in enumerate(tokens):
            start, first = token.start(), token[0].lower()
            if start < done or text[max(start - 2, 0) : start] == " -":
                continue
            for name, swap in present:
                end = _end_of(name, tokens[index : index + _LONGEST_NAME]) if name.startswith(first) else None
                if end and (new := swap.spelled_like(text[start:end])):
                    done = end
                    yield start, end, swap, new
                    break


def _end_of(name: str, tokens: list[re.Match[str]]) -> int | None:
    spelled, end = "", tokens[0].start()
    for token in tokens:
        if spelled and not _JOINT.fullmatch(token.string[end : token.start()]):
            return None
        spelled, end = spelled + token[0].lower(), token.end()
        if spelled == name:
            return end
    return None


@functools.lru_cache(maxsize=8192)
def _squash(text: str) -> str:
    return "".join(words(text))


@functools.lru_cache(maxsize=8192)
def swaps_between(source: Item, target: Item) -> Swaps:
    """The names in which two items differ, longest first, by aligning their ids, titles and descriptions."""
    if source.key == target.key:
        return Swaps()
    found = [
        *(Swap(*pair) for pair in _differences(source.id, target.id, WORD)),
        *(Swap(*pair) for pair in _differences(source.title, target.title, _VALUE)),
        *(Swap(*pair) for pair in _differences(source.title, target.title, WORD)),
        *(
            Swap(old, new)
            for old, new in _differences(source.description, target.description, _VALUE)
            if re.search(r"[\d/_.]|[a-z][A-Z]", old) and " " not in old
        ),
    ]
    usable = [swap for swap in dict.fromkeys(found) if _is_name(swap.old) and _is_name(swap.new)]
    return Swaps(tuple(sorted(usable, key=lambda swap: -len(_squash(swap.old)))))


def _is_name(text: str) -> bool:
    parts = words(text)
    plain = all(part in STOP_WORDS or part in VERBS for part in parts) and not text.isupper()
    return bool(_SAFE_NAME.fullmatch(text)) and ".." not in text and len(parts) <= _LONGEST_NAME and not plain


def _differences(old: str, new: str, token: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    before, after = (list(token.finditer(text[:2000]))[:_MOST_WORDS] for text in (old, new))
    matcher = difflib.SequenceMatcher(
        None, [match[0].lower() for match in before], [match[0].lower() for match in after], autojunk=False
    )

    def pair(i: int, i_end: int, j: int, j_end: int) -> Iterator[tuple[str, str]]:
        if 0 <= i < i_end <= len(before) and 0 <= j < j_end <= len(after):
            yield (
                old[before[i].start() : before[i_end - 1].end()].lstrip("/"),
                new[after[j].start() : after[j_end - 1].end()].lstrip("/"),
            )

    for change, i, i_end, j, j_end in matcher.get_opcodes():
        if change == "replace":
            yield from pair(i, i_end, j, j_end)
            if i_end - i == j_end - j > 1:
                for offset in range(i_end - i):
                    yield from pair(i + offset, i + offset + 1, j + offset, j + offset + 1)
        elif change != "equal":
            # A word that only one of them has is swapped along with the word before it.
            yield from pair(i - 1, i_end, j - 1, j_end)
