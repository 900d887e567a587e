"""How likely two statements are to give different values for the same thing, whatever their wording."""

import math
from collections.abc import Collection
from typing import NamedTuple

from dream.memos import memoized
from forge_memory.facts.english import lexicon
from forge_memory.facts.english.values import NAME, is_meaningful, term, type_of, value_of
from forge_memory.facts.english.verbs import verb_group, verb_position
from forge_memory.facts.english.wording import read

# Printed by `python -m benchmarks.facts.fitting`.
WEIGHTS: dict[str, float] = {
    "bias": -2.15,
    "same type of value": 1.33,
    "both name a value": 0.82,
    "a type on one side": -3.51,
    "a name on one side": -2.95,
    "other units": -3.71,
    "names the old value": 3.13,
    "share of words in common": -0.62,
    "several words in common": 0.93,
    "old subject lost": -1.19,
    "new subject unknown": -1.30,
    "subjects differ": -1.98,
    "one of mine is narrower": -1.04,
    "a word swapped": -2.44,
    "both add nouns": -1.06,
    "neither adds nouns": 1.82,
    "same relation": 0.06,
    "other relation": -2.90,
    "says that it changed": 1.38,
    "both have one value": 0.99,
    "neither has one value": -0.06,
}

_NO_VALUE = frozenset(["word", "attribute", "verb", "unit"])


class Sketch(NamedTuple):
    """A statement as a row of terms, which survives a sentence that the frames misread."""

    kinds: dict[str, str]
    """Each term in order, with its type of value, or else name, unit, verb, attribute or word."""
    subject: frozenset[str]
    value: frozenset[str]
    units: frozenset[str]
    relation: str
    """Empty for a verb in the past, which tells what happened rather than what holds."""
    verb: bool
    """It has one other than "be"."""
    single: bool
    mine: bool
    past: bool


@memoized(20_000)
def sketch(text: str) -> Sketch:
    words, frame = read(text).words, read(text).frame
    at = verb_position(words)
    verb, _, _, past = ("", (), False, False) if at is None else verb_group(words[at:])
    value = frame.value.terms if frame else frozenset()
    subject = frame.subject if frame else frozenset(map(term, words[: at or 0]))
    kinds: dict[str, str] = {}
    kind = ""
    for place, (word, following) in enumerate(zip(words, [*words[1:], ""], strict=False)):
        lower, stem = word.lower(), term(word)
        if not is_meaningful(word) or lower in lexicon.SELF or lower in lexicon.PRONOUNS:
            continue
        if lower in ("up", "down") and following == "to":
            continue
        if kind == "number" and lower in lexicon.UNITS:
            kind = "unit"
        elif typed := type_of(word):
            kind = typed
        elif not word.islower() and (place or stem in value):
            kind = "word" if type_of(following) == "number" else "name"  # Node 18 is a version of Node.
        elif stem == verb or (stem in lexicon.VERBS and stem not in subject):
            kind = "verb"
        else:
            general = stem in lexicon.GENERIC or stem in lexicon.ATTRIBUTES or stem in lexicon.STATUS
            kind = "attribute" if general or stem in lexicon.ATTRIBUTE_RELATIONS else "word"
        kinds.setdefault(stem, kind)
    return Sketch(
        kinds=kinds,
        subject=subject.intersection(kinds),
        value=value,
        units=value_of(words).units,
        relation=frame.relation if frame and not (past and not frame.single) else "",
        verb=verb not in ("", "be"),
        single=bool(frame and (frame.single or frame.switchable)),
        mine=any(word.lower() in lexicon.SELF for word in words),
        past=past,
    )


def chance(new_text: str, old_text: str) -> float:
    score = sum(WEIGHTS[name] * value for name, value in features(new_text, old_text).items())
    return 1 / (1 + math.exp(-score))


def features(new_text: str, old_text: str) -> dict[str, float]:
    new, old = sketch(new_text), sketch(old_text)
    new, old = _turned(new, old_text), _turned(old, new_text)
    shared = new.kinds.keys() & old.kinds.keys()
    new_types, old_types = (
        {kind for t, kind in each.kinds.items() if t not in shared | each.subject} - _NO_VALUE
        for each in (new, old)
    )
    named = names_value(new_text, old_text)
    common = new_types if named else new_types & old_types
    lopsided = set() if named else new_types ^ old_types
    new_rest, old_rest = (_nouns(each, shared, typed=bool(common)) for each in (new, old))
    new_lost, old_lost = (each.subject & rest for each, rest in ((new, new_rest), (old, old_rest)))
    new_extra, old_extra = (
        {t for t, kind in each.kinds.items() if kind == "attribute"} - shared for each in (new, old)
    )
    related = bool(new.relation and old.relation)
    return {
        "bias": 1,
        "same type of value": bool(common - NAME),
        "both name a value": "name" in common,
        "a type on one side": bool(lopsided - NAME),
        "a name on one side": "name" in lopsided,
        "other units": new.units != old.units,
        "names the old value": named,
        "share of words in common": len(shared) / max(len(shared) + len(new_rest) + len(old_rest), 1),
        "several words in common": len(shared) > 1,
        "old subject lost": len(old_lost) / max(len(old.subject), 1),
        "new subject unknown": len(new_lost) / max(len(new.subject), 1),
        "subjects differ": bool((new_lost or new.mine > old.mine) and (old_lost or old.mine > new.mine)),
        "one of mine is narrower": new.mine and old.mine and bool(new_lost) != bool(old_lost),
        "a word swapped": bool(_places(new, new_rest | new_extra) & _places(old, old_rest | old_extra)),
        "both add nouns": bool(new_rest and old_rest),
        "neither adds nouns": not (new_rest or old_rest),
        "same relation": related and new.relation == old.relation,
        "other relation": related and new.relation != old.relation,
        "says that it changed": read(new_text).act == "change",
        "both have one value": new.single and old.single,
        "neither has one value": not (new.single or old.single),
    }


def names_value(new_text: str, old_text: str) -> bool:
    """ "I ditched Bash for Zsh" names the value of "My shell is Bash", and then another of its kind."""
    new, old = sketch(new_text), sketch(old_text)
    if not old.value or old.value <= read(new_text).denied:
        return bool(old.value)
    if not old.value <= new.kinds.keys() - new.subject:
        return False
    terms, kinds = list(new.kinds), {old.kinds.get(t) for t in old.value} - _NO_VALUE
    later = terms[max(map(terms.index, old.value)) + 1 :]
    return any(new.kinds[t] in kinds and t not in old.kinds for t in later)


def _turned(own: Sketch, other_text: str) -> Sketch:
    """Beside "The coach of the team is Bo", the Ana of "Ana coaches the team" is a value."""
    other, terms = sketch(other_text), list(own.kinds)
    held = other.single and {other.kinds.get(t) for t in other.value} == NAME and len(other.subject) > 1
    if not (held and own.subject and other.subject == set(terms) - own.subject):
        return own
    kinds = own.kinds | dict.fromkeys(own.subject, "name")
    return own._replace(kinds=kinds, subject=other.subject, value=own.subject, relation="")


def _nouns(own: Sketch, shared: Collection[str], *, typed: bool) -> set[str]:
    """The words that say what it is about, and that the other statement lacks."""
    return {
        t
        for t, kind in own.kinds.items()
        if t not in shared
        and kind != "attribute"
        and (t in own.subject or (kind == "word" and (typed or t not in own.value)))
    }


def _places(own: Sketch, nouns: Collection[str]) -> set[tuple[int, str]]:
    """Their neighbours. The audit log is not the access log, nor are 4 workers 2 partitions."""
    terms = ["#" if kind == "number" else t for t, kind in own.kinds.items()]
    return {
        (step, terms[at + step])
        for at, t in enumerate(terms)
        for step in (-1, 1)
        if t in nouns and 0 <= at + step < len(terms)
    }
