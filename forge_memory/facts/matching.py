"""Find the one fact that a statement without a key is about."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from forge_memory.facts import lexicon
from forge_memory.facts.entries import Entry
from forge_memory.facts.frames import Frame, content, tokens, type_of
from forge_memory.facts.records import Fact
from forge_memory.facts.wording import Reading, read

# A bare "I meant Thursday" is about the only day named just now, or else the only one named lately.
_LATELY = (timedelta(minutes=2), timedelta(hours=1), timedelta(days=1))


def filing_keys(text: str) -> set[str]:
    """Where a fact is filed, so that `lookup_keys` finds it without a scan."""
    reading = read(text)
    frame = reading.frame
    if frame is None or not frame.subject:
        return {f"={reading.gist}"}
    return {
        f"={reading.gist}",
        f"@{sorted(frame.topic)}",
        *(f"#{kind}" for kind in frame.types),
        *frame.words,
    }


def lookup_keys(reading: Reading) -> list[set[str]]:
    """A fact is worth comparing if it is filed under every key of one of these sets."""
    wanted, frame = [{f"={reading.gist}"}], reading.frame
    if frame is None:
        return wanted
    if frame.subject and frame.single:
        wanted.append({f"@{sorted(frame.topic)}"})
    if frame.subject and frame.value:
        wanted.append({*frame.subject, *frame.value})
    if reading.act != "state":
        if frame.subject:
            wanted.append(set(frame.subject))
        else:
            wanted += [set(reading.denied)] if reading.denied else [{f"#{kind}"} for kind in frame.types]
    return wanted


def attach(entry: Entry, candidates: Sequence[Fact]) -> Entry:
    """The entry, in the thread of any fact that it repeats, corrects, changes or contradicts."""
    reading = read(entry.normalized)
    readings = [(fact, read(fact.normalized)) for fact in candidates]
    frame = reading.frame
    framed = [(fact, each.frame) for fact, each in readings if each.frame and each.frame.subject]
    if frame and reading.act != "state" and not reading.additive:
        standing = [pair for pair in framed if pair[0].state != "superseded" and not pair[0].superseded_by]
        if target := _acted_on(entry, reading, frame, standing):
            return aimed_at(replace(entry, thread=target.thread), target)
    # With nothing to act on, a change may still be the later half of a pair that arrives out of order.
    entry = replace(entry, act="state") if entry.act == "correct" or reading.additive else entry
    same = [fact for fact, each in readings if each.gist == reading.gist and not reading.fragment]
    if same:
        repeated = max(same, key=lambda fact: fact.position)
        return replace(entry, thread=repeated.thread, value=entry.value or repeated.value)
    if frame and frame.subject and not reading.additive:
        threads = {
            fact.thread
            for fact, other in framed
            if _contradicts(frame, other) and (not frame.negated or not fact.superseded_by)
        }
        if len(threads) == 1:
            return replace(entry, thread=threads.pop())
    return entry


def aimed_at(entry: Entry, target: Fact) -> Entry:
    """A fragment is completed from the fact that it acts on, so that it can be found and read alone."""
    reading, old = read(entry.normalized), read(target.normalized).frame
    entry = replace(entry, target=target.id)
    if not (reading.fragment and reading.frame and old) or reading.frame.negated:
        return entry
    replaced = [
        word
        for at, word in enumerate(tokens(target.normalized))
        if content(["", word][not at :]) & (reading.denied & old.words or old.value)
        and (type_of(word) in reading.frame.types or old.types == reading.frame.types or reading.denied)
    ]
    said = [word for word in reading.fragment if content(["", word]) & reading.frame.value]
    found = replaced and re.search(
        rf"(?<!\w){re.escape(replaced[0])}(?!\w)"
        + (rf".*{re.escape(replaced[-1])}(?!\w)" if len(replaced) > 1 else ""),
        target.normalized,
    )
    if not found or not said:
        return replace(entry, normalized=f"{entry.normalized} (about: {' '.join(sorted(old.subject))})")
    whole = target.normalized[: found.start()] + " ".join(said) + target.normalized[found.end() :]
    return replace(entry, normalized=whole, gist=read(whole).gist)


def _contradicts(new: Frame, old: Frame) -> bool:
    if new.negated != old.negated:
        denial, claim = (new, old) if new.negated else (old, new)
        return _denies(denial, claim)
    return new.single and old.single and not new.negated and (new.topic, new.types) == (old.topic, old.types)


def _denies(denial: Frame, claim: Frame) -> bool:
    if denial.subject != claim.subject or claim.negated:
        return False
    if denial.ending is None:
        return denial.topic == claim.topic and denial.value == claim.value
    ended = lexicon.ENDINGS[denial.ending]
    fits = ended is None or (claim.relation or "be") in ended or bool(claim.value & ended)
    if not denial.value:
        return denial.ending != "leav" and claim.relation in ("employer", "") and fits and claim.single
    return fits and denial.value <= claim.words


def _acted_on(
    entry: Entry, reading: Reading, frame: Frame, standing: Sequence[tuple[Fact, Frame]]
) -> Fact | None:
    if frame.negated:
        return _only([fact for fact, old in standing if _denies(frame, old)])
    standing = [(fact, old) for fact, old in standing if not old.negated]
    if reading.denied:
        named = [pair for pair in standing if reading.denied <= pair[1].words]
        if not frame.subject:
            return _said_lately(entry, [fact for fact, _ in named]) or _only([fact for fact, _ in named])
        same = [(fact, old) for fact, old in named if frame.subject == old.subject or _narrows(frame, old)]
        exact = [fact for fact, old in same if old.relation == frame.relation]
        if found := _only(exact or [fact for fact, old in same if not frame.relation or frame.changes]):
            return found
    if not frame.subject:
        alike = [
            fact
            for fact, old in standing
            if old.types & frame.types
            and frame.qualifiers <= old.words
            and frame.relation in ("", old.relation)
        ]
        # "Actually, great" is no correction of the last plain word.
        return _said_lately(entry, alike) if reading.forceful or not frame.types & {"name", "word"} else None
    fitting = [
        (fact, old)
        for fact, old in standing
        if (reading.forceful or (old.single and (frame.single or frame.changes)))
        and (old.types & frame.types or (reading.forceful and old.types | frame.types == {"name", "word"}))
    ]
    exact = [fact for fact, old in fitting if old.topic == frame.topic]
    return _only(exact or [fact for fact, old in fitting if _narrows(frame, old)])


def _narrows(new: Frame, old: Frame) -> bool:
    """ "The appointment" may be "the dentist appointment", but "I" am not "my sister"."""
    if new.subject != old.subject and (new.head, new.owners) != (old.head, old.owners):
        return False
    related = new.relation == old.relation or (not new.relation and not new.types & {"name", "word"})
    # "Rose to 950" names no relation, and so suits "costs 900". A person has too many numbers for that.
    related = related and (new.relation == old.relation or new.subject != {"me"})
    return related and new.subject | new.qualifiers <= old.subject | old.qualifiers | {old.relation}


def _only(facts: Sequence[Fact]) -> Fact | None:
    """Rivals in one thread count as one match, and the most believed stands for them."""
    if len({fact.thread for fact in facts}) != 1:
        return None
    return max(facts, key=lambda fact: (fact.confidence, fact.position))


def _said_lately(entry: Entry, facts: Sequence[Fact]) -> Fact | None:
    own = [
        fact
        for fact in facts
        if entry.session in (None, fact.session)
        and (entry.source is None or entry.source in fact.sources or not fact.sources)
    ]
    for window in _LATELY:
        if recent := [fact for fact in own if timedelta(0) <= entry.at - fact.affirmed_at <= window]:
            return _only(recent)
    return None
