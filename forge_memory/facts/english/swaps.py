"""Whether two statements are the same sentence but for one value. Only their shapes are compared."""

import re
from typing import NamedTuple

from dream.memos import memoized
from forge_memory.facts.english import lexicon
from forge_memory.facts.english.values import Words
from forge_memory.facts.english.wording import read

_LONGEST_NAME, _LONGEST_PHRASE = 8, 4
_LONGEST_PARTICLE = 3
_NUMBERING = re.compile(r"^\W*\d+[.)] ")


class Swap(NamedTuple):
    shape: str
    """Of both values: name, figure, or else phrase."""
    last: bool
    """The value ends the sentence, so it is seldom the subject."""


def swap(first: str, second: str) -> Swap | None:
    """ "Ana plays for Leeds" and "Ana plays for Porto FC" differ in a name, which comes last."""
    rough = _rough(first), _rough(second)
    if len(rough[0] & rough[1]) < 2 or len(rough[0] ^ rough[1]) > 2 * _LONGEST_NAME:
        return None  # Spares reading them.
    (one, lower), (other, other_lower) = _words(first), _words(second)
    room = min(len(one), len(other)) - 1
    before = _in_common(lower, other_lower, room)
    after = _in_common(lower[::-1], other_lower[::-1], room - before)
    if before + after < 2:
        return None
    values = one[before : len(one) - after], other[before : len(other) - after]
    short, long = sorted(values, key=len)
    if long[: len(short)] == short and lexicon.PREPOSITIONS.intersection(long[len(short) :][:1]):
        return None  # "Leeds on Sundays" only adds to "Leeds".
    shapes = {_shape(value) for value in values}
    inner = set(values[0][1:-1]).intersection(values[1][1:-1]) - {"of", "the"}
    # A word that both have in the middle parts two values, such as a subject's surname and a club.
    if "" in shapes or any(map(str.islower, inner)) or (len(shapes) > 1 and "figure" in shapes):
        return None
    return Swap(shapes.pop() if len(shapes) == 1 else "phrase", last=not after)


@memoized(20_000)
def _rough(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.lower()))


@memoized(20_000)
def _words(text: str) -> tuple[Words, Words]:
    """As written and in lower case, without articles, a number in a list, or cues such as "now"."""
    words = [word for word in read(_NUMBERING.sub("", text)).words if not _is_article(word)]
    return words, [word.lower() for word in words]


def _is_article(word: str) -> bool:
    return word != "A" and word.lower() in ("the", "a", "an")


def _in_common(one: Words, other: Words, most: int) -> int:
    return next((at for at in range(most) if one[at] != other[at]), max(most, 0))


def _shape(words: Words) -> str:
    """Empty for words that are more than a value, as "married to Bo" is."""
    if len(words) > _LONGEST_NAME or not lexicon.AUXILIARIES.isdisjoint(words) or "not" in words:
        return ""
    plain = [word for word in words if word.islower() and not any(map(str.isdigit, word))]
    # A name may have particles, as "van der Berg" and "Bank of Japan" do.
    particles = all(len(word) <= _LONGEST_PARTICLE or word in lexicon.PREPOSITIONS for word in plain)
    named = particles and words[-1] not in plain
    if words[0] in lexicon.PREPOSITIONS - {"of"}:
        return ""
    if not named and (len(words) > _LONGEST_PHRASE or not lexicon.PREPOSITIONS.isdisjoint(words)):
        return ""
    return "figure" if words[0].lstrip("$€£¥+-")[:1].isdigit() else "name" if named else "phrase"
