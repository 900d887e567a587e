"""Read one English clause as a subject, a relation and a value."""

from dataclasses import dataclass, replace

from forge_memory.facts.english import lexicon
from forge_memory.facts.english.lexicon import DETERMINERS, NAMED_RELATIONS, PREPOSITIONS, lemma
from forge_memory.facts.english.values import (
    NAME,
    UNTYPED,
    ParsedValue,
    Words,
    content,
    is_meaningful,
    named_value,
    term,
    type_of,
    value_of,
)
from forge_memory.facts.english.verbs import verb_group, verb_position

ME = frozenset(["me"])

_PARTICLES = ("up", "down", "back", "forward", "over", "out", "off")
_TIMES = frozenset(["day", "clock"])


@dataclass(frozen=True, kw_only=True)
class Frame:
    value: ParsedValue
    subject: frozenset[str] = frozenset()
    """Empty for a pronoun, which may stand for anything."""
    anchors: frozenset[str] = frozenset()
    """The subject's last noun and its owners: what no shorter way of naming it leaves out."""
    mine: bool = False
    relation: str = ""
    """Empty for "is", and for verbs that say little more."""
    former: frozenset[str] = frozenset()
    """The X of "from X to Y"."""
    single: bool = False
    """The subject has one such value at a time."""
    switchable: bool = False
    """It may have several, but one named with "now" takes the place of the last: "runs on AWS"."""
    negated: bool = False
    changes: bool = False
    """The verb itself says that something changed."""
    ending: str | None = None
    """The verb, if it is one such as "left"."""

    @property
    def nouns(self) -> frozenset[str]:
        return (self.subject | self.value.qualifiers) - ME - lexicon.GENERIC or self.subject

    @property
    def topic(self) -> frozenset[str]:
        """Equal for two statements about the same thing."""
        return self.nouns | {f"~{self.relation}"} if self.relation else self.nouns

    @property
    def words(self) -> frozenset[str]:
        return self.subject | self.value.qualifiers | self.value.terms | {self.relation}


def frame_of(words: Words, implied: Words = ("I",)) -> Frame | None:
    """None if there is no verb. A clause that starts at its verb has the `implied` subject."""
    at = verb_position(words)
    if at is None:
        return None
    subject = words[:at] or implied
    verb, rest, negated, past = verb_group(words[at:])
    ends = (verb in lexicon.ENDINGS or (verb, *rest[:1]) == ("give", "up")) and not negated
    if verb == "be":
        frame = copula(subject, rest)
        frame = replace(frame, single=False) if past else frame
    elif ends and (past or verb == "quit"):  # But not "the train leaves at nine".
        frame = _ending(subject, verb, rest)
    else:
        frame = _predicate(subject, verb, rest, past)
    return replace(frame, negated=True, changes=False) if negated else frame


def opposed(first: Frame, second: Frame) -> bool:
    """The same subject and object, with verbs that exclude each other: "trusts" and "distrusts"."""
    if first.negated or second.negated or not (first.subject and first.value.terms):
        return False
    if (first.nouns, first.value.terms) != (second.nouns, second.value.terms):
        return False
    verbs = {first.relation, second.relation}
    if verbs & lexicon.FONDNESS and verbs & lexicon.lemmas("hate dislike"):
        return True
    return any(verb and f"dis{verb}" in verbs for verb in verbs)


def copula(subject: Words, rest: Words) -> Frame:
    opener, value = rest[0].lower() if rest else "", value_of(rest)
    if subject[0].lower() == "there":
        return Frame(value=value, subject=value.qualifiers, single="number" in value.types)
    if _is_name(subject) and (opener in DETERMINERS - {"a", "an"} or "'s" in rest) and not _is_name(rest):
        return copula(rest, subject)  # "Ana is my manager" is "My manager is Ana".
    if opener not in DETERMINERS and (frame := _with_attribute(subject, rest)):
        return frame
    frame = replace(_about(subject, value), changes="new" in map(str.lower, subject))
    nouns = content(subject)
    # What is said of "order 7730" in one participle is its state.
    stative = len(rest) == 1 and opener.endswith("ed") and value.types <= UNTYPED and not _is_name(subject)
    stative = stative and not frame.mine and any(map(type_of, subject))
    if (nouns & lexicon.STATUS or stative) and not value.types & lexicon.FIGURES:
        return replace(frame, value=ParsedValue(content(rest), frozenset(["state"])), single=True)
    attribute = bool(nouns & lexicon.ATTRIBUTES) and not value.types & lexicon.FIGURES
    if attribute or (frame.relation in NAMED_RELATIONS and not value.types & _TIMES):
        return replace(frame, value=named_value(rest), single=True)
    definite = subject[0].lower() in DETERMINERS or "'s" in subject or not _is_name(subject[-1:])
    definite = definite and frame.subject != ME
    room = opener == "in" and value.types == {"number"} and bool(value.qualifiers)
    if opener in ("in", "at") and definite and (value.types == NAME or room) and not frame.relation:
        return _related(subject, "place", rest)
    if opener == "with" and value.types == NAME:
        return replace(frame, relation="with", single=definite)
    proper = value.types == NAME and definite and opener not in ("a", "an", *PREPOSITIONS)
    several = bool(nouns & lexicon.SEVERAL) and "'s" not in subject
    return replace(frame, single=not value.types & UNTYPED or (proper and not several))


def _predicate(subject: Words, verb: str, rest: Words, past: bool) -> Frame:
    if frame := _idiom(subject, verb, rest, past):
        return frame
    if len(rest) > 2 and rest[0] in _PARTICLES and rest[1] in PREPOSITIONS:
        rest = rest[1:]  # "Handed over to."
    opener, value = rest[0].lower() if rest else "", value_of(rest)
    if verb == "have" and (frame := _with_attribute(subject, rest)):
        return frame
    phrase = (verb, opener if opener in PREPOSITIONS else "")
    timed = bool(value.types & _TIMES) and not value.qualifiers
    relation = lexicon.ARRIVALS.get(phrase)
    # "Joined a gym" names no employer.
    if relation and not timed and (relation == "role" or not _is_common(rest[bool(phrase[1]) :])):
        return replace(_related(subject, relation, rest), changes=True)
    relation = lexicon.SINGLE_RELATIONS.get(phrase)
    if relation is not None and not (relation in NAMED_RELATIONS and timed):
        lasting = not past or relation in ("birth", "deadline", "")
        return (
            _related(subject, relation, rest) if lasting else replace(_about(subject, value), relation=verb)
        )
    frame = _about(subject, value)
    # "I swim on Mondays" leaves room for Thursdays.
    habit = frame.subject == ME and not value.types & {"number", "email"} and verb not in lexicon.TIMED
    single = not (past or habit or value.types & UNTYPED) and verb not in lexicon.LIKING
    if single and (verb in lexicon.LIGHT or verb in lexicon.FIXING):
        return replace(frame, single=True)
    switchable = value.types == NAME and (opener in PREPOSITIONS - {"to", "from"} or opener == "through")
    switchable = switchable and not past and verb not in (*lexicon.LIKING, "work", "talk", "speak", "play")
    return replace(_with_relation(frame, lexicon.TIMED.get(verb, verb)), single=single, switchable=switchable)


def _with_attribute(subject: Words, rest: Words) -> Frame | None:
    """ "The ticket has high priority" is "the ticket's priority is high"."""
    described = [word for word in rest[:-1] if is_meaningful(word)]
    if len(described) != 1 or term(rest[-1]) not in lexicon.ATTRIBUTES | lexicon.STATUS:
        return None
    return (
        None
        if content(subject) & (lexicon.ATTRIBUTES | lexicon.STATUS)
        else copula(_owned(subject, rest[-1:]), described)
    )


def _owned(owner: Words, thing: Words) -> Words:
    return ["my", *thing] if content(owner) <= lexicon.SELF else [*owner, "'s", *thing]


def _idiom(subject: Words, verb: str, rest: Words, past: bool) -> Frame | None:
    """The wordings whose subject or value is not where it usually is."""
    lower = [word.lower() for word in rest]
    opener = lower[0] if lower else ""
    if (verb, opener) == ("take", "place"):
        return copula(subject, rest[1:])
    if "as" in lower[:-1]:
        before, after = rest[: lower.index("as")], rest[lower.index("as") + 1 :]
        if verb in lexicon.SUCCEEDING or (verb, opener) == ("take", "over"):
            return replace(copula(["the", *after], subject), changes=True)
        if before and (after[0] in DETERMINERS - {"a", "an"}) and verb not in lexicon.SETTERS:
            return replace(
                copula(_owned(subject, after[1:]), before), single=True
            )  # "I use Vim as my editor."
    if verb == "use" and not past and 0 < (_first(lower, ("for",), 0) or 0) < len(rest) - 1:
        tool, purpose = _split(rest, ("for",))
        return replace(
            _about(subject, named_value(tool)._replace(qualifiers=content(purpose))), switchable=True
        )
    if verb in lexicon.SWAPS and (cut := _first(lower, ("with", "for", "by"), 0)) is not None:
        new, where = _split(rest[cut + 1 :], ("on", "in", "at", "for", "as"))
        swapped = _about(where or subject, value_of(new))
        if cut == 0:  # "Jenkins was replaced by Drone."
            return Frame(value=swapped.value, changes=True, former=content(subject))
        return replace(swapped, changes=True, former=content(rest[:cut]))
    if (relation := lexicon.HELD_BY.get(verb)) and _is_name(subject) and opener not in ("", "a", "an"):
        return None if past or opener in PREPOSITIONS else _related(rest, relation, subject)
    if (
        "job" in lower
        and (cut := _first(lower, ("at", "with"), lower.index("job")))
        and (past or "new" in lower)
    ):
        return replace(_related(subject, "employer", rest[cut:]), changes=True)
    if verb in ("start", "begin") and past and opener.endswith("ing"):
        frame = _predicate(subject, lemma(opener), rest[1:], past=False)
        return replace(frame, changes=frame.single)
    if verb == "renam" and len(rest) > 1 and opener != "to":
        old, new = _split(rest, ("to", "as")) if {"to", "as"} & {*lower} else (rest[:-1], rest[-1:])
        return replace(_related(subject if opener == "from" else old, "name", new), changes=True)
    if verb in lexicon.SETTERS:
        markers = (
            ("to", "into", "until", "for") if verb in ("reschedul", "rebook") else ("to", "into", "until")
        )
        to = max((at for at, word in enumerate(lower) if word in markers), default=-1)
        if to >= 0 or verb == "becom":
            return _setting(subject, verb, rest[: max(to, 0)], rest[to + 1 :])
    return None


def _setting(subject: Words, verb: str, before: Words, after: Words) -> Frame:
    """ "The rent rose from 900 to 950", or "We moved the demo to Friday"."""
    moved, former = _split(before, ("from",))
    moved, _ = _split([word for word in moved if word.lower() not in _PARTICLES], ("by",))
    subject = (
        _owned(subject, moved[1:])
        if moved[:1] in (["her"], ["his"], ["their"], ["its"])
        else moved or subject
    )
    frame, value = copula(subject, after), value_of(after)
    placed = value.types <= UNTYPED or (value.types == {"number"} and bool(value.qualifiers))
    if verb in lexicon.MOVING and placed and not frame.relation:
        if _is_common(after) and value.types <= UNTYPED:
            return replace(frame, relation=verb, single=False)  # "I moved to a standing desk."
        frame = _related(subject, "place", after)
    elif verb == "go" and value.types != {"number"}:
        return replace(frame, relation=verb, single=False)
    return replace(frame, changes=True, former=value_of(former).terms)


def _ending(subject: Words, verb: str, rest: Words) -> Frame:
    rest = [word for word in rest if word.lower() not in _PARTICLES]
    if rest and rest[0].islower() and rest[0].endswith("ing"):
        return replace(_predicate(subject, lemma(rest[0]), rest[1:], past=False), negated=True, changes=True)
    frame = _about(subject, named_value([word for word in rest if word != "job"]))
    ending = "resign" if "job" in rest else verb if verb in lexicon.ENDINGS else "stop"
    return replace(frame, negated=True, changes=True, ending=ending)


def _related(subject: Words, relation: str, rest: Words) -> Frame:
    if relation not in NAMED_RELATIONS:
        frame = _about(subject, value_of(rest))
        # Preferring tea says nothing about preferring aisle seats.
        single = relation != "preference" or not frame.value.types & UNTYPED
        return replace(_with_relation(frame, relation), single=single)
    # The value stops at the next preposition: "at Acme as a nurse".
    stop = _first(rest, tuple(PREPOSITIONS - {"of"}), 2) or len(rest)
    value = named_value(rest[:stop])
    if any(type_of(word) == "day" and "day" in word for word in rest[stop:]):
        value = value._replace(qualifiers=content(rest[stop:]))  # "At Acme on Mondays" is one job of two.
    return replace(_with_relation(_about(subject, value), relation), single=True)


def _with_relation(frame: Frame, relation: str) -> Frame:
    """In "my manager lives in Rome", the manager is part of the subject after all."""
    # A home that is located in Rome names one relation twice. A manager who reports to Bo has a manager too.
    restated = frame.relation == relation and relation not in lexicon.PERSONAL_RELATIONS
    if restated or not (frame.relation and relation):
        return replace(frame, relation=relation or frame.relation)
    noun = frozenset([f"'{frame.relation}"])
    return replace(frame, relation=relation, subject=frame.subject - ME | noun, anchors=frame.anchors | noun)


def _about(subject: Words, value: ParsedValue) -> Frame:
    words = [word for word in subject if word.lower() not in lexicon.EMPHATIC]
    mine = any(word.lower() in lexicon.SELF for word in words)
    owner: Words = ()
    if "'s" in words:
        owner, words = words[: words.index("'s")], words[words.index("'s") + 1 :]
    elif cut := _first(words, ("of", "for", "on", "in", "at", "to", "with"), 1):
        words, owner = words[:cut], words[cut + 1 :]
    others = lexicon.SELF | lexicon.PRONOUNS
    # The flight from Rome is not the flight to Rome.
    nouns = [term(w) for w in words if (is_meaningful(w) or w == "from") and w.lower() not in others]
    owners = content([word for word in owner if word.lower() not in others])
    if nouns == [term("address")] and value.types != {"email"}:
        nouns = ["home"]
    while len(nouns) + len(owners) > 1 and nouns and nouns[-1] in lexicon.GENERIC:
        nouns.pop()  # An email address is an email.
    relation = lexicon.ATTRIBUTE_RELATIONS.get(nouns[-1], "") if nouns else ""
    while relation and nouns and lexicon.ATTRIBUTE_RELATIONS.get(nouns[-1]) == relation:
        nouns.pop()
    if not owners and set(nouns) <= lexicon.GENERIC and nouns:
        return Frame(value=value, mine=mine)  # "The number" is as vague as "it".
    terms = frozenset(nouns) | owners or (ME if mine else frozenset())
    return Frame(value=value, subject=terms, anchors=owners.union(nouns[-1:]), mine=mine, relation=relation)


def _is_name(words: Words) -> bool:
    plain = DETERMINERS | lexicon.PRONOUNS | lexicon.SELF
    return all(word[0].isupper() and word.lower() not in plain for word in words)


def _is_common(words: Words) -> bool:
    return (
        not words or (words[0] in DETERMINERS and all(map(str.islower, words[:3]))) or words[0] in ("a", "an")
    )


def _first(words: Words, wanted: Words, start: int) -> int | None:
    return next((at for at in range(start, len(words)) if words[at] in wanted), None)


def _split(words: Words, markers: Words) -> tuple[Words, Words]:
    cut = _first(words, markers, 0)
    return (words, ()) if cut is None else (words[:cut], words[cut + 1 :])
