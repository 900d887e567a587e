"""English words as terms, and which of them are a value: a number, a day, a colour and the like."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dream.memos import memoized
from forge_memory.facts.english import lexicon

Words = Sequence[str]

NAME, WORD = frozenset(["name"]), frozenset(["word"])
UNTYPED = NAME | WORD

_TOKEN = re.compile(r"'s\b|[$€£¥#+-]{0,2}\w+(?:(?:[./:@+-]|,(?=\d{3}))\w+)*[%+#]*|[<>=≤≥≠]+")
_SHAPES = {
    "email": re.compile(r"[^@]+@[^@]+"),
    "clock": re.compile(r"\d\d?(?:[:.]\d\d)?[ap]m|\d\d?:\d\d"),
    "day": re.compile(r"\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{2,4}|\d\d?(?:st|nd|rd|th)"),
    "number": re.compile(r".*\d.*"),
}
_AM_OR_PM = re.compile(r"(?i)(?<=\d) ?([ap])\.?m\b\.?")
_ORDINAL = re.compile(r"\d+(?:st|nd|rd|th)")


class ParsedValue(NamedTuple):
    terms: frozenset[str]
    types: frozenset[str]
    qualifiers: frozenset[str] = frozenset()
    """The other words, which say what it is a value of."""
    units: frozenset[str] = frozenset()
    """What a number measures, such as time or money."""
    period: frozenset[str] = frozenset()
    """The month of "per month"."""


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(_AM_OR_PM.sub(r"\1m", text))


@memoized(20_000)
def term(word: str) -> str:
    lower = word.casefold()
    return lexicon.lemma(lower) if lower.isalpha() else lower.lstrip("$#").replace(",", "")


def is_meaningful(word: str) -> bool:
    """ "Host A" is not "Host B". Readers lower the A that starts a sentence."""
    return word == "A" or word.lower() not in lexicon.FILLERS


def content(words: Words) -> frozenset[str]:
    return frozenset(term(word) for word in words if is_meaningful(word))


@memoized(20_000)
def type_of(word: str) -> str | None:
    lower = word.lower()
    if not any(map(str.isdigit, lower)) and "@" not in lower:
        return None if word in ("may", "march") else lexicon.CLASSES.get(lower)
    return next((name for name, shape in _SHAPES.items() if shape.fullmatch(lower)), None)


def named_value(words: Words) -> ParsedValue:
    return ParsedValue(content(words), NAME)


def value_of(words: Words) -> ParsedValue:
    """Where some words are numbers, days or the like, those are the value, and the others say of what."""
    typed: dict[int, str] = {}
    units: dict[int, str] = {}
    period: set[int] = set()
    for at, word in enumerate(words):
        lower, before = word.lower(), words[at - 1].lower() if at else ""
        following = words[at + 1].lower() if at + 1 < len(words) else ""
        if before in ("per", "a", "an", "each") and "number" in typed.values() and lower in lexicon.UNITS:
            period.add(at)
        elif typed.get(at - 1) == "number" and lower in lexicon.UNITS:
            units[at] = lexicon.UNITS[lower]
        elif (
            _ORDINAL.fullmatch(lower)
            and following.islower()
            and is_meaningful(following)
            and not type_of(words[at + 1])
        ):
            typed[at] = "number"  # The 3rd floor.
        elif kind := type_of(word):
            typed[at] = kind
    kept = [word for at, word in enumerate(words) if at not in period and is_meaningful(word)]
    # In "nightly backups" or "a red bike", the word of a class only describes the value.
    if not typed or (len(kept) > len(typed) + len(units) and not set(typed.values()) & lexicon.FIGURES):
        return ParsedValue(content(kept), NAME if any(not word.islower() for word in kept) else WORD)
    types = set(typed.values())
    if "day" in types and any(words[at].isalpha() and "day" not in words[at].lower() for at in typed):
        types.discard("number")  # The 3 of "March 3".
    money = any(words[at][0] in "$€£¥" for at in typed)
    return ParsedValue(
        terms=content([words[at] for at in (*typed, *units) if words[at].lower() not in lexicon.DOLLARS]),
        types=frozenset(types),
        qualifiers=content([word for at, word in enumerate(words) if at not in {*typed, *units, *period}]),
        units=frozenset([*units.values(), *["money"] * money]),
        period=content([words[at] for at in period]),
    )
