"""Where the frames find no fact for a statement, find one by `likeness` and the shape of its wording."""

import re
from collections.abc import Sequence

from forge_memory.core.fact_records import Fact
from forge_memory.facts.english import lexicon
from forge_memory.facts.english.frames import ME, Frame
from forge_memory.facts.english.values import NAME, Words, is_meaningful, term, type_of, value_of
from forge_memory.facts.english.verbs import verb_position
from forge_memory.facts.english.wording import read, tells_of_another_time
from forge_memory.facts.matching import likeness
from forge_memory.facts.matching.likeness import Sketch, sketch

_LIKELY = 0.5
_MARGIN = 0.2
_UNREAL = re.compile(r"\b(?:not|never|almost|nearly|want|tried|asked|hoped|planned|offered)(?:ed)?\b", re.I)


def closest(text: str, facts: Sequence[Fact]) -> str | None:
    """The thread that is likely to be about the same thing, if it is clearly ahead of the next."""
    chances: dict[str, float] = {}
    for fact in facts:
        if _may_rival(text, fact.normalized):
            chance = likeness.chance(text, fact.normalized)
            chances[fact.thread] = max(chance, chances.get(fact.thread, 0))
    best, second, *_ = *sorted(chances.values(), reverse=True), 0, 0
    clear = best >= _LIKELY and best - second >= _MARGIN
    return max(chances, key=chances.__getitem__) if clear else None


def replaces(new_text: str, old_text: str) -> bool:
    """Whether its shape tells of a change, whatever the verb: "cut it to 5", "dropped X for Y"."""
    words, new, old = [word.lower() for word in read(new_text).words], sketch(new_text), sketch(old_text)
    terms = [term(word) for word in words]
    if _UNREAL.search(" ".join(words)) or tells_of_another_time(new_text):
        return False
    if new.past and "for" in words and likeness.names_value(new_text, old_text):
        given_up = terms[(verb_position(read(new_text).words) or 0) + 1 : words.index("for")]
        return {each for each in given_up if new.kinds.get(each, "verb") != "verb"} == old.value
    if "to" not in words[2:-1]:
        return False
    at = len(words) - 1 - words[::-1].index("to")
    kinds = [new.kinds[each] for each in terms[at:] if each in new.kinds]
    if not kinds or words[at + 1] == "be" or (kinds[0] == "verb" and len(kinds) > 1):
        return False
    # "Up to 5" is a limit, unless something was put up to 5.
    if words[at - 1] == "down" or (words[at - 1] in ("up", "back") and terms[at - 2] in old.subject):
        return True
    done = new.past or not lexicon.HAVE.isdisjoint(words[: at - 2])
    is_object = bool(old.subject) and old.subject <= set(terms[2:at]) and not old.subject & new.subject
    if is_object:  # A name may be a place to which it was only taken.
        return done and "name" not in kinds
    figure = not lexicon.FIGURES.isdisjoint(kinds) and words[at - 1] not in ("set", "up")
    return done and figure and len(new.kinds.keys() & old.kinds.keys()) > 1


def fills(words: Words, old_text: str) -> bool:
    """Whether the words are only another value of the kinds that the statement has."""
    old = sketch(old_text)
    fresh = [word for word in words if is_meaningful(word) and term(word) not in old.kinds]
    kinds = {
        type_of(word) or ("unit" if word in lexicon.UNITS else "word" if word.islower() else "name")
        for word in fresh
    }
    offered = {kind for each, kind in old.kinds.items() if each not in old.subject}
    units = value_of(words).units
    return bool(kinds) and kinds <= offered - {"word"} and (not units or units == old.units)


def _may_rival(new_text: str, old_text: str) -> bool:
    """What no degree of likeness outweighs."""
    reading, earlier = read(new_text), read(old_text)
    new, old = sketch(new_text), sketch(old_text)
    frame, old_frame, explicit = reading.frame, earlier.frame, reading.act != "state"
    if not old_frame or old_frame.negated or (old.past and not old.single and earlier.act == "state"):
        return False
    if likeness.names_value(new_text, old_text):
        # Only the speaker may leave out what the value was of.
        known = new.subject <= old.kinds.keys() and (
            (old.mine or old.single) if new.mine else old_frame.subject <= new.kinds.keys()
        )
        return known and (explicit or replaces(new_text, old_text))
    shared = {each for each in new.kinds.keys() & old.kinds.keys() if old.kinds[each] != "verb"}
    if not shared or old.value <= new.kinds.keys() or not (old.single or new.single):
        return False
    if not frame or frame.negated or len({frame.value.period, old_frame.value.period} - {frozenset()}) > 1:
        return False
    if _has_other_subject(new, old, frame, old_frame, explicit=explicit):
        return False
    if replaces(new_text, old_text):
        return True
    # "Opens" is as like "closes" as any synonym is.
    named = frame.single and old_frame.single and frame.value.types == old_frame.value.types == NAME
    if new.relation != old.relation and (named or (new.relation and old.relation)):
        return False
    if new.past and not (new.single or explicit):
        return False
    if (explicit or (new.verb and old.verb)) and not _has_same_attribute(new, old, explicit=explicit):
        return False
    # The frames have judged two statements that they read alike: an app may run on Linux and on GCP.
    return frame.topic != old_frame.topic or frame.single or old_frame.single


def _has_other_subject(new: Sketch, old: Sketch, frame: Frame, old_frame: Frame, *, explicit: bool) -> bool:
    """Host A is not host B. Where both say the same of their subjects, Jo's wife is not Jo either."""
    lost = [
        {each for each in subject - ME - other.kinds.keys() if own.kinds.get(each) != "attribute"}
        for subject, own, other in (
            (frame.subject - old_frame.subject, new, old),
            (old_frame.subject - frame.subject, old, new),
        )
    ]
    alike = frame.single and old_frame.single and frame.relation == old_frame.relation
    # A verb may stand for a noun of the subject: "logs are kept for", "log retention is".
    reworded = new.verb != old.verb and not (frame.relation or explicit)
    return all(lost) or (alike and any(lost) and not reworded)


def _has_same_attribute(new: Sketch, old: Sketch, *, explicit: bool) -> bool:
    """A subject has many attributes, so more than the subject must match: "Ana is 31", "Ana has 2 cats"."""
    added = {each for each, kind in new.kinds.items() if kind == "word"} - old.kinds.keys() - new.value
    if explicit and added:
        return False
    if new.relation == old.relation or (new.kinds.keys() & old.kinds.keys()) - new.subject - old.subject:
        return True
    figure = any(new.kinds.get(each) in lexicon.FIGURES for each in new.value)
    return figure and not (explicit and new.relation)
