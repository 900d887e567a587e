"""The names in which two items differ, and where a text has them."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, count, pairwise
from typing import NamedTuple

from dream.memos import memoized
from dream.model import Item, grouped
from dream.patterns import regex
from dream.text.names import VERBS
from dream.text.words import STOP_WORDS, WORD, words

_LONGEST_NAME = 10
_MOST_WORDS = 200
_PLAIN = STOP_WORDS | VERBS
_ACTS = VERBS - {"all"}
_JOINT = regex(r"[-_./@:+ ]")
# A name goes into a command that someone may run, so it must not be able to act as shell syntax.
_SAFE_NAME = regex(r"\w(?:[\w./@:+ -]*\w)?")
_IN_FLAG = regex(r"\s-[\w-]*$")
_BETWEEN_NAMES = regex(r"""[\s,"'()]+""")
_CODE_LIKE = regex(r"[\d/_]|\.\S|[a-z][A-Z]")
_HAS_A_FORM = regex(r"\d\.\w")
_VALUE = regex(r"[/\w][\w./@:+-]*\w|\w")


@dataclass(frozen=True, slots=True)
class Swap:
    old: str
    new: str
    in_ids: bool = False
    """The items' ids differ by it."""

    def spelled_like(self, found: str) -> str | None:
        """The new name, with the joints and the case that the old one has where it was found."""
        if found == self.old and self.new.islower() and " " not in self.new:
            return self.new  # By far the commonest case.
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


class Occurrence(NamedTuple):
    start: int
    end: int
    swap: Swap
    new: str


def places(swaps: Iterable[Swap], text: str) -> list[Occurrence]:
    """Each whole name in the text, however it is joined: `a_b`, `a.b` and `AB` are one name."""
    found = [
        Occurrence(start, end, swap, new)
        for swap in swaps
        for start, end in _places(_squash(swap.old), text)
        if (new := swap.spelled_like(text[start:end]))
    ]
    # The longest name wins, and then one that is spelled here as it is in the item.
    return sorted(
        found, key=lambda each: (each.start, -each.end, each.swap.old != text[each.start : each.end])
    )


def apart(candidates: Iterable[Occurrence], text: str) -> list[Occurrence]:
    """Of places in order, those that overlap no earlier one."""
    found, done = [], 0
    for each in candidates:
        if each.start >= done and not _IN_FLAG.search(text, max(each.start - 40, 0), each.start):
            done = each.end
            if not _is_listed_beside(each.new, text, each.start, each.end):
                found.append(each)
    return found


def spliced(text: str, changes: Iterable[tuple[int, int, str]]) -> str:
    """A change that overlaps an earlier one is dropped."""
    pieces, done = [], 0
    for start, end, new in sorted(changes, key=lambda each: (each[0], -each[1])):
        if start >= done:
            pieces += [text[done:start], new]
            done = end
    return "".join(pieces) + text[done:]


def reworded(text: str, swaps: Iterable[Swap]) -> str:
    """For prose. A step is changed only through its slots."""
    return spliced(text, ((each.start, each.end, each.new) for each in apart(places(swaps, text), text)))


def occurs(name: str, text: str) -> bool:
    return bool(_places(_squash(name), text))


def _places(name: str, text: str) -> list[tuple[int, int]]:
    """Where whole words of the text, joined as a name's are, spell this one."""
    if not name or name not in _squash(text):
        return []
    letters, tokens, token_at = _layout(text)
    places, offset = [], -1
    while (offset := letters.find(name, offset + 1)) >= 0:
        first, after = token_at.get(offset), token_at.get(offset + len(name))
        if first is None or after is None or after - first > _LONGEST_NAME:
            continue
        run = tokens[first:after]
        if all(_JOINT.fullmatch(text, one.end(), other.start()) for one, other in pairwise(run)):
            places.append((run[0].start(), run[-1].end()))
    return places


@memoized(64)
def _layout(text: str) -> tuple[str, list[re.Match[str]], dict[int, int]]:
    """The text's words run together, the words, and the number of the word that starts at each offset."""
    tokens = list(WORD.finditer(text))
    spelled = [token[0].lower() for token in tokens]
    return "".join(spelled), tokens, dict(zip(accumulate(map(len, spelled), initial=0), count()))


def _is_listed_beside(new: str, text: str, start: int, end: int) -> bool:
    """A line that already names both items is a list of such names, and right as it is."""
    before = text[max(start - 200, 0) : start].rpartition("\n")[2]
    after = text[end : end + 200].partition("\n")[0]
    line = f"{before} {after}"
    return new in line and not new.isdigit() and new in _BETWEEN_NAMES.split(line)[1:]


@memoized(8192)
def _squash(text: str) -> str:
    return "".join(words(text))


@memoized(8192)
def swaps_between(source: Item, target: Item, within: str) -> tuple[Swap, ...]:
    """The names in this text in which two items differ, by aligning their ids, titles and descriptions."""
    # An id is often a slug, so of two spellings of a name the title's comes first.
    by_id = _differences(source.id, target.id, WORD)
    found = [
        *_differences(source.title, target.title, _VALUE),
        *by_id,
        *_differences(source.title, target.title, WORD),
        *_of_one_form(source.title, target.title),
    ]
    if _CODE_LIKE.search(source.description):
        described = _differences(source.description, target.description, _VALUE)
        found += ((old, new) for old, new in described if _CODE_LIKE.search(old) and " " not in old)
    in_ids = {(_squash(old), _squash(new)) for old, new in by_id}
    wanted = (
        Swap(old, new, (_squash(old), _squash(new)) in in_ids)
        for old, new in dict.fromkeys(found)
        if _squash(old) in _squash(within)
    )
    return tuple(filter(_is_of_names, wanted))


def _of_one_form(old: str, new: str) -> list[tuple[str, str]]:
    """However worded, two titles that each have one address, version or numbered file match in it."""
    theirs, ours = (
        grouped(set(filter(_HAS_A_FORM.search, _VALUE.findall(e[:2000]))), _form) for e in (old, new)
    )
    return sorted(
        (theirs[form][0], ours[form][0])
        for form in theirs.keys() & ours.keys()
        if len(theirs[form]) == len(ours[form]) == 1 and theirs[form] != ours[form]
    )


def _form(value: str) -> str:
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+", "a", value))


def _is_of_names(swap: Swap) -> bool:
    both = swap.old, swap.new
    if swap.old.lower() in _ACTS or not all(_SAFE_NAME.fullmatch(name) and ".." not in name for name in both):
        return False
    if _HAS_A_FORM.search(swap.old) and " " not in swap.old and not re.fullmatch(r"\S*\d\S*", swap.new):
        return False  # Words cannot be joined into a version or an address.
    spelled = [words(name) for name in both]
    plain = all(
        _PLAIN.issuperset(each) and not name.isupper() for name, each in zip(both, spelled, strict=True)
    )
    return not plain and max(map(len, spelled)) <= _LONGEST_NAME


@memoized(64)
def _tokens(text: str, token: re.Pattern[str]) -> tuple[list[re.Match[str]], tuple[str, ...]]:
    found = list(token.finditer(text[:2000]))[:_MOST_WORDS]
    return found, tuple([match[0].lower() for match in found])


@memoized(64)
def _replaced(old: tuple[str, ...], new: tuple[str, ...]) -> list[tuple[int, int, int, int]]:
    """Each stretch of the old words, with the stretch of the new that may stand in its place."""
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=False)
    stretches = []
    for change, i, i_end, j, j_end in matcher.get_opcodes():
        if change == "replace":
            stretches.append((i, i_end, j, j_end))
            if i_end - i == j_end - j > 1:
                stretches += [(i + n, i + n + 1, j + n, j + n + 1) for n in range(i_end - i)]
        elif change != "equal" and i and j:
            # A word that only one of them has is swapped along with the word before it.
            stretches.append((i - 1, i_end, j - 1, j_end))
    return stretches


def _differences(old: str, new: str, token: re.Pattern[str]) -> list[tuple[str, str]]:
    if old == new or not (old and new):
        return []
    (before, old_words), (after, new_words) = _tokens(old, token), _tokens(new, token)
    return [
        (
            old[before[i].start() : before[i_end - 1].end()].lstrip("/"),
            new[after[j].start() : after[j_end - 1].end()].lstrip("/"),
        )
        for i, i_end, j, j_end in _replaced(old_words, new_words)
    ]
