"""Find the one fact that a statement without a key is about."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import timedelta

from forge_memory.core.fact_entries import Entry
from forge_memory.core.fact_records import BELIEVED, Fact
from forge_memory.core.terms import fold
from forge_memory.facts.english import lexicon
from forge_memory.facts.english.case import differing_in_case
from forge_memory.facts.english.frames import ME, Frame, opposed
from forge_memory.facts.english.values import (
    NAME,
    UNTYPED,
    WORD,
    ParsedValue,
    content,
    tokens,
    type_of,
    value_of,
)
from forge_memory.facts.english.wording import Reading, gist_digest, read
from forge_memory.facts.matching import resembling
from forge_memory.facts.matching.likeness import sketch

# A bare "I meant Thursday" is about the only day named just now, or else the only one named lately.
_LATELY = (timedelta(minutes=2), timedelta(hours=1), timedelta(days=1))
# With this many values at once, it is evidently not a thing that has only one.
_MOST_RIVALS = 8

Framed = Sequence[tuple[Fact, Frame]]


def filing_keys(text: str) -> set[str]:
    """Where a fact is filed, so that `lookup_keys` finds it without a scan."""
    reading = read(text)
    keys, frame = {f"={reading.gist}"}, reading.frame
    if frame is None:
        return keys
    if frame.single or frame.relation == "preference":
        keys.add(f"!{sorted(frame.topic)}")
    return keys | {*(f"#{kind}" for kind in frame.value.types), *frame.words}


def lookup_keys(reading: Reading) -> list[set[str]]:
    """A thread is worth comparing if it has a fact that is filed under every key of one of these sets."""
    wanted, frame = [{f"={reading.gist}"}], reading.frame
    if reading.act == "correct" and reading.ending:
        wanted += [{f"#{kind}"} for kind in value_of(reading.ending).types | NAME]
    if frame is None:
        return wanted
    if frame.subject and frame.single:
        wanted += [{f"!{sorted(frame.topic)}"}, {*frame.nouns, f"#{min(frame.value.types)}"}]
    elif frame.subject:
        wanted += [{*frame.subject, *frame.value.terms}, {f"!{sorted(frame.topic)}"}]
    if reading.act != "state" or frame.negated:
        wanted += [set(keys) for keys in (frame.nouns, frame.subject, reading.denied) if keys]
        wanted += [] if frame.subject else [{f"#{kind}"} for kind in frame.value.types | UNTYPED]
    return wanted


def likeness_keys(text: str) -> list[set[str]]:
    """As `lookup_keys`, for the facts that share any word with it."""
    reading = read(text)
    if reading.frame is None and reading.act == "state":
        return []  # It makes no one claim that another could rival.
    return [{word} for word in (*sketch(text).kinds, *reading.denied)]


def attach(entry: Entry, candidates: Sequence[Fact]) -> Entry:
    """The entry, in the thread of any fact that it repeats, corrects, changes or contradicts.

    `candidates` are whole threads, since a thread is known by every wording that it has had.
    """
    reading = read(entry.normalized)
    readings = [(fact, read(fact.normalized)) for fact in candidates if not fact.proposes]
    if reading.speaker:  # One speaker's "I" is not another's.
        readings = [(fact, each) for fact, each in readings if each.speaker in ("", reading.speaker)]
    recased = {fact.id: differing_in_case(entry.normalized, fact.normalized) for fact, _ in readings}
    if reading.frame:  # What is said of /srv/Data is not said of /srv/data.
        subject = reading.frame.subject
        readings = [
            (f, each) for f, each in readings if not subject & content(tokens(" ".join(recased[f.id])))
        ]
    frame = None if reading.elsewhen and not entry.valid_from else reading.frame
    framed = [(fact, each.frame) for fact, each in readings if each.frame]
    if frame and reading.act != "state" and not reading.additive:
        thread = _acted_on(entry, reading, frame, framed)
        standing = [(fact, old) for fact, old in framed if fact.thread == thread and _stands(fact)]
        if standing:
            target, _ = max(standing, key=lambda pair: _aptness(entry, reading, frame, *pair))
            return aimed_at(replace(entry, thread=target.thread), target)
    said = entry
    # With nothing to act on, a change may still be the later half of a pair that arrives out of order.
    entry = replace(entry, act="state") if entry.act == "correct" or reading.additive else entry
    elliptic = reading.fragment and reading.act != "state"
    # Capitals change how a text is read, so "new york" may have another gist than "New York".
    plain = fold(entry.normalized)
    same = [fact for fact, each in readings if each.gist == reading.gist or fold(fact.normalized) == plain]
    if same := [fact for fact in same if not (elliptic or recased[fact.id])]:
        repeated = max(same, key=lambda fact: fact.position)
        gist = gist_digest(read(repeated.normalized))
        return replace(entry, thread=repeated.thread, value=entry.value or repeated.value, gist=gist)
    if frame and frame.subject and not reading.additive:
        rivals = [f for f, old in framed if _contradicts(frame, old) and (_stands(f) or not frame.negated)]
        if sum(map(_stands, rivals)) >= _MOST_RIVALS:
            return entry
        if thread := _only(rivals):
            return _joined(entry, thread, framed) or replace(entry, thread=thread)
    if reading.additive or reading.elsewhen:
        return entry
    if said.act == "correct" and (amended := _amending(said, reading, framed)):
        return amended
    return _joined(said, resembling.closest(entry.normalized, [fact for fact, _ in framed]), framed) or entry


def _joined(entry: Entry, thread: str | None, framed: Framed) -> Entry | None:
    """The entry in that thread. Whether it retires a fact there is up to its wording alone."""
    standing = [fact for fact, _ in framed if fact.thread == thread and _stands(fact)]
    if not standing:
        return None
    target = max(standing, key=lambda fact: (entry.source in fact.sources, fact.confidence, fact.position))
    if entry.act == "state" and resembling.replaces(entry.normalized, target.normalized):
        entry = replace(entry, act="change")
    return replace(entry, thread=target.thread, target=None if entry.act == "state" else target.id)


def _amending(entry: Entry, reading: Reading, framed: Framed) -> Entry | None:
    """A correction that ends in a bare value is about what was just said, whatever leads up to the value."""
    just_said = [
        fact
        for fact, _ in framed
        if _stands(fact) and timedelta(0) <= entry.at - fact.affirmed_at <= _LATELY[0]
    ]
    fitting = [fact for fact in just_said if resembling.fills(reading.ending, fact.normalized)]
    thread = _said_lately(entry, fitting)
    target = next((fact for fact in fitting if fact.thread == thread), None)
    if target is None:
        return None
    bare = f"I meant {' '.join(reading.ending)}"
    return aimed_at(replace(entry, thread=target.thread, normalized=bare), target)


def aimed_at(entry: Entry, target: Fact) -> Entry:
    """A fragment is completed from the fact that it acts on, so that it can be found and read alone."""
    reading, old = read(entry.normalized), read(target.normalized).frame
    entry = replace(entry, target=target.id)
    vague = reading.act == "correct" and not (reading.frame and reading.frame.subject)
    if vague and entry.value and target.value and target.normalized.count(target.value) == 1:
        return _completed(entry, target.normalized.replace(target.value, entry.value))
    if not (reading.fragment and reading.frame and old) or reading.frame.negated:
        return entry
    new, wrong = reading.frame.value, reading.denied & old.words or old.value.terms
    replaced = [word for word in tokens(target.normalized) if content([word]) & wrong]
    if new.types < old.value.types and not reading.denied:  # The day of "Friday at 3pm".
        replaced = [word for word in replaced if type_of(word) in new.types]
    elif old.value.units and not new.units:
        replaced = [word for word in replaced if type_of(word)]
    said = [at for at, word in enumerate(reading.fragment) if content([word]) & new.terms]
    ends = dict.fromkeys(replaced[:1] + replaced[-1:])
    found = re.search(r".{0,12}".join(rf"(?<!\w){re.escape(word)}(?!\w)" for word in ends), target.normalized)
    if not (found and replaced and said):
        return replace(entry, normalized=f"{entry.normalized} (said of: {target.normalized})")
    value = " ".join(reading.fragment[said[0] : said[-1] + 1])
    return _completed(entry, target.normalized[: found.start()] + value + target.normalized[found.end() :])


def _completed(entry: Entry, whole: str) -> Entry:
    return replace(entry, normalized=whole, gist=gist_digest(read(whole)))


def _stands(fact: Fact) -> bool:
    return fact.state in BELIEVED and not fact.superseded_by


def _aptness(entry: Entry, reading: Reading, new: Frame, fact: Fact, old: Frame) -> tuple[object, ...]:
    """Among rivals, wording acts on the one that it names, else on one that it does not repeat."""
    named = reading.denied & old.value.terms or (new.negated and _denies(new, old))
    differs = (new.value.terms, new.negated) != (old.value.terms, old.negated)
    return bool(named), differs, entry.source in fact.sources, fact.confidence, fact.position


def _comparable(new: ParsedValue, old: ParsedValue) -> bool:
    """$20 a month and $200 a year can both hold. A unit or a period that is left out is taken as meant."""
    return all(not a or not b or a == b for a, b in ((new.units, old.units), (new.period, old.period)))


def _contradicts(new: Frame, old: Frame) -> bool:
    if new.negated != old.negated:
        return _denies(new, old) if new.negated else _denies(old, new)
    if opposed(new, old):
        return True
    if new.negated or not _comparable(new.value, old.value):
        return False
    if new.single and old.single:
        return (new.topic, new.value.types) == (old.topic, old.value.types)
    if new.single or old.single:
        return False
    return new.topic == old.topic and _alternatives(new, old)


def _alternatives(new: Frame, old: Frame) -> bool:
    """Aisle seats or window seats."""
    return new.relation == old.relation == "preference" and bool(new.value.terms & old.value.terms)


def _denies(denial: Frame, claim: Frame) -> bool:
    if claim.negated:
        return False
    if denial.ending is None:
        return denial.topic == claim.topic and denial.value.terms == claim.value.terms
    if denial.subject != claim.subject:
        return False
    if not denial.value.terms:
        return denial.ending != "leav" and claim.relation == "employer"
    ended = lexicon.ENDINGS[denial.ending]
    fits = ended is None or claim.relation in ended or bool(claim.value.terms & ended)
    return fits and denial.value.terms <= claim.words


def _acted_on(entry: Entry, reading: Reading, new: Frame, framed: Framed) -> str | None:
    """The thread, if exactly one fits."""
    if new.negated:
        return _only(fact for fact, old in framed if _stands(fact) and _denies(new, old))
    framed = [(fact, old) for fact, old in framed if not old.negated]
    standing = [(fact, old) for fact, old in framed if _stands(fact)]
    named = [(fact, old) for fact, old in standing if reading.denied and reading.denied <= old.value.terms]
    if not new.subject:
        alike = [
            fact
            for fact, old in named or standing
            if (named or _same_type(new, old, loosely=reading.forceful))
            and new.value.qualifiers - lexicon.GENERIC <= old.words
            and new.relation in ("", old.relation)
        ]
        if reading.denied:
            return (_said_lately(entry, alike) or _only(alike)) if named else None
        # "Actually, great" is no correction of the last plain word.
        telling = reading.forceful or new.relation or new.value.types != WORD
        return _said_lately(entry, alike) if telling else None
    threads = {fact.thread for fact, _ in named}
    wordings = [(fact, old) for fact, old in framed if fact.thread in threads]
    for closest_first in (
        [fact for fact, old in wordings if old.topic == new.topic],
        [fact for fact, old in wordings if old.subject == new.subject and _same_subject(new, old)],
        [fact for fact, old in wordings if _same_subject(new, old)],
    ):
        if thread := _only(closest_first):
            return thread
    fitting = [
        (fact, old)
        for fact, old in framed
        if (reading.forceful or _takes_the_place_of(new, old))
        and _same_type(new, old, loosely=reading.forceful or new.changes)
    ]
    exact = [(fact, old) for fact, old in fitting if old.topic == new.topic]
    near = exact or [(fact, old) for fact, old in fitting if _narrows(new, old)]
    kind = new.value.types, new.value.units
    closest = [fact for fact, old in near if (old.value.types, old.value.units) == kind]
    return _only(closest or [fact for fact, _ in near])


def _takes_the_place_of(new: Frame, old: Frame) -> bool:
    """Whether "now" or "actually" is enough. It is not for "runs backups" after "runs nginx"."""
    if old.single or old.switchable:
        return new.single or new.changes or (new.switchable and new.relation == old.relation)
    return _alternatives(new, old)


def _same_type(new: Frame, old: Frame, *, loosely: bool) -> bool:
    """Loosely, a name may stand for a word, and either for a word of a class such as the colours."""
    first, second = new.value.types, old.value.types
    wordy = bool((first | second) & UNTYPED) and not (first | second) & lexicon.FIGURES
    return (bool(first & second) or (loosely and wordy)) and _comparable(new.value, old.value)


def _same_subject(new: Frame, old: Frame) -> bool:
    """Enough where the statement names the value that it replaces."""
    if new.relation not in ("", old.relation) and not (new.changes or not old.relation):
        return False
    return old.mine if new.nouns == ME else new.nouns <= old.words


def _narrows(new: Frame, old: Frame) -> bool:
    """ "The appointment" may be "the dentist appointment", but "I" am not "my sister"."""
    if new.subject == ME and not old.mine:
        return False
    # "Rose to 950" names no relation, and so suits "costs 900". A person has too many numbers for that.
    hosted = new.changes and (old.switchable or old.relation == "place")
    unnamed = not new.relation and (hosted or not new.value.types & UNTYPED) and new.nouns != ME
    return (new.relation == old.relation or unnamed) and old.anchors <= new.nouns <= old.nouns


def _only(facts: Iterable[Fact]) -> str | None:
    threads = {fact.thread for fact in facts}
    return threads.pop() if len(threads) == 1 else None


def _said_lately(entry: Entry, facts: Sequence[Fact]) -> str | None:
    own = [
        fact
        for fact in facts
        if entry.session in (None, fact.session)
        and (not fact.sources or entry.source in (None, *fact.sources))
    ]
    for window in _LATELY:
        if recent := [fact for fact in own if timedelta(0) <= entry.at - fact.affirmed_at <= window]:
            return _only(recent)
    return None
