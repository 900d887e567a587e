"""Fit one item's procedure to another, where the two differ by their own names."""

import difflib
import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dream.model import Item
from dream.names import VERBS
from dream.words import STOP_WORDS, WORD, words

_LONGEST_NAME = 10
_MOST_WORDS = 200
_PLAIN = STOP_WORDS | VERBS
_ACTS = VERBS - {"all"}
_JOINT = re.compile(r"[-_./@:+ ]")
# A name goes into a command that someone may run, so it must not be able to act as shell syntax.
_SAFE_NAME = re.compile(r"\w(?:[\w./@:+ -]*\w)?")
_IN_FLAG = re.compile(r"\s-[\w-]*$")
_CODE_LIKE = re.compile(r"[\d/_]|\.\S|[a-z][A-Z]")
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
            # A title may capitalise a name that no command does.
            return new.lower() if found.islower() and new.istitle() else new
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
        squashed = _squash(text) if self.swaps else ""
        present = [(name, swap) for swap in self.swaps if (name := _squash(swap.old)) in squashed]
        tokens = list(WORD.finditer(text)) if present else []
        names = "".join(f" {name}" for name, _ in present)
        done = 0
        for index, token in enumerate(tokens):
            start, first = token.start(), token[0].lower()
            if start < done or f" {first}" not in names:
                continue
            matches = [
                (end, swap, new)
                for name, swap in present
                if name.startswith(first)
                and (end := _end_of(name, tokens[index : index + _LONGEST_NAME]))
                and (new := swap.spelled_like(text[start:end]))
            ]
            if matches and not _IN_FLAG.search(text, max(start - 40, 0), start):
                # The longest name wins, and then one that is spelled here as it is in the item.
                done, swap, new = max(
                    matches, key=lambda match: (match[0], match[1].old == text[start : match[0]])
                )
                if not _is_listed_beside(new, text, start, done):
                    yield start, done, swap, new


def _is_listed_beside(new: str, text: str, start: int, end: int) -> bool:
    """A line that already names both items is a list of such names, and right as it is."""
    before = text[max(start - 200, 0) : start].rpartition("\n")[2]
    after = text[end : end + 200].partition("\n")[0]
    return not new.isdigit() and new in re.split(r"""[\s,"'()]+""", f"{before} {after}")[1:]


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
def swaps_between(source: Item, target: Item, within: str | None = None) -> Swaps:
    """The names in which two items differ, by aligning their ids, titles and descriptions.

    With `within`, only those that this text uses.
    """
    if source.key == target.key:
        return Swaps()
    # An id is often a slug, so of two spellings of a name the title's comes first.
    found = [
        *_differences(source.title, target.title, _VALUE),
        *_differences(source.id, target.id, WORD),
        *_differences(source.title, target.title, WORD),
    ]
    if _CODE_LIKE.search(source.description):
        described = _differences(source.description, target.description, _VALUE)
        found += ((old, new) for old, new in described if _CODE_LIKE.search(old) and " " not in old)
    wanted = (Swap(old, new) for old, new in dict.fromkeys(found) if _squash(old) in _squash(within or old))
    swaps = Swaps(tuple(filter(_is_of_names, wanted)))
    return swaps if within is None else swaps.used_in(within)


def _is_of_names(swap: Swap) -> bool:
    both = swap.old, swap.new
    if swap.old.lower() in _ACTS or not all(_SAFE_NAME.fullmatch(name) and ".." not in name for name in both):
        return False
    spelled = [words(name) for name in both]
    plain = all(
        _PLAIN.issuperset(each) and not name.isupper() for name, each in zip(both, spelled, strict=True)
    )
    return not plain and max(map(len, spelled)) <= _LONGEST_NAME


@functools.lru_cache(maxsize=64)
def _tokens(text: str, token: re.Pattern[str]) -> tuple[list[re.Match[str]], tuple[str, ...]]:
    found = list(token.finditer(text[:2000]))[:_MOST_WORDS]
    return found, tuple(match[0].lower() for match in found)


@functools.lru_cache(maxsize=64)
def _alignment(old: tuple[str, ...], new: tuple[str, ...]) -> Sequence[tuple[str, int, int, int, int]]:
    return difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()


def _differences(old: str, new: str, token: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    if old == new or not (old and new):
        return
    (before, old_words), (after, new_words) = _tokens(old, token), _tokens(new, token)

    def pair(i: int, i_end: int, j: int, j_end: int) -> Iterator[tuple[str, str]]:
        if 0 <= i < i_end <= len(before) and 0 <= j < j_end <= len(after):
            yield (
                old[before[i].start() : before[i_end - 1].end()].lstrip("/"),
                new[after[j].start() : after[j_end - 1].end()].lstrip("/"),
            )

    for change, i, i_end, j, j_end in _alignment(old_words, new_words):
        if change == "replace":
            yield from pair(i, i_end, j, j_end)
            if i_end - i == j_end - j > 1:
                for offset in range(i_end - i):
                    yield from pair(i + offset, i + offset + 1, j + offset, j + offset + 1)
        elif change != "equal":
            # A word that only one of them has is swapped along with the word before it.
            yield from pair(i - 1, i_end, j - 1, j_end)
