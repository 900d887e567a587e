"""Where upper and lower case make another value: in paths, ids, code and units, but not in plain words."""

import re

from dream.memos import memoized
from forge_memory.core.terms import tidy
from forge_memory.facts.english import lexicon
from forge_memory.facts.english.values import type_of

_PLAIN = re.compile(r"[^\W\d_]+(?:['-][^\W\d_]+)*")
_CLOCK = re.compile(r"(?i)[ap]\.?m")
_PUNCTUATION = ".,;:!?()\"'“”。"
_LONGEST_SYMBOL = 2


def differing_in_case(first: str, second: str) -> set[str]:
    """The words, in lower case, that both texts have and that their case sets apart."""
    if first == second:
        return set()
    one, other = _spellings(first), _spellings(second)
    return {
        word
        for word in one.keys() & other.keys()
        if list(one[word]) != list(other[word]) and any((*one[word].values(), *other[word].values()))
    }


@memoized(20_000)
def _spellings(text: str) -> dict[str, dict[str, bool]]:
    """For each word in lower case, how it is written, and whether the case counts there."""
    found: dict[str, dict[str, bool]] = {}
    before, in_code = "", False
    for chunk in tidy(text).split():
        word = chunk.strip(_PUNCTUATION).removesuffix("'s")
        counts = in_code or _counts(word, before) or bool(re.match(r"\.\w|\w+\(", chunk))
        word = word.strip("`")
        spelt = found.setdefault(word.casefold(), {})
        spelt[word] = spelt.get(word, False) or counts
        before, in_code = word, in_code != bool(chunk.count("`") % 2)
    return found


def _counts(word: str, before: str) -> bool:
    if _CLOCK.fullmatch(word) or type_of(word) in ("clock", "day", "email"):
        return False
    if not _PLAIN.fullmatch(word):
        return True
    if lexicon.UNITS.get(word.lower()) == "data" and "byte" not in word.lower():
        return True
    if before[-1:].isdigit() and len(word) <= _LONGEST_SYMBOL and word.lower() not in lexicon.FILLERS - {"a"}:
        return True
    return word not in (word.lower(), word.upper(), word.capitalize(), word.title())
