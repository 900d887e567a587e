"""Read one English clause as a subject, a relation and a value."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from forge_memory.facts import lexicon
from forge_memory.facts.lexicon import AUXILIARIES, BE, DETERMINERS, FILLERS, HAVE, PREPOSITIONS, lemma

Words = Sequence[str]

_TOKEN = re.compile(r"'s\b|[$€£¥+-]{0,2}\w+(?:(?:[./:@+-]|,(?=\d{3}))\w+)*[%+#]*|[<>=≤≥≠]+")
_SHAPES = {
    "email": re.compile(r".+@.+\..+"),
    "clock": re.compile(r"\d\d?(?::\d\d)?[ap]m|\d\d?:\d\d"),
    "day": re.compile(r"\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{2,4}|\d\d?(?:st|nd|rd|th)"),
    "number": re.compile(r"[$€£¥+v-]{0,2}\d[\d.,/-]*[a-z%]{0,3}"),
}
_NAMED_VALUES = ("place", "employer", "school", "role", "manager", "owner", "leader", "spouse", "name", "car")
_PARTICLES = ("up", "down", "back", "forward", "over", "out", "off")


@dataclass(frozen=True, kw_only=True)
class Frame:
    subject: frozenset[str]
    """Empty for a pronoun, which may stand for anything."""
    head: str = ""
    owners: frozenset[str] = frozenset()
    relation: str = ""
    """Empty for "is"."""
    qualifiers: frozenset[str] = frozenset()
    value: frozenset[str] = frozenset()
    types: frozenset[str] = frozenset()
    former: frozenset[str] = frozenset()
    """The X of "from X to Y"."""
    single: bool = False
    """The subject has one such value at a time."""
    negated: bool = False
    changes: bool = False
    """The verb itself says that something changed."""
    ending: str | None = None
    """The verb, if it is one such as "left"."""

    @property
    def topic(self) -> frozenset[str]:
        return self.subject | self.qualifiers | ({f"~{self.relation}"} if self.relation else set())

    @property
    def words(self) -> frozenset[str]:
        return self.subject | self.qualifiers | self.value | {self.relation}


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(re.sub(r"(?i)(?<=\d) ?([ap])\.?m\b\.?", r"\1m", text))


def content(words: Words) -> frozenset[str]:
    return frozenset(map(_term, _meaningful(words)))


def type_of(word: str) -> str | None:
    lower = word.lower()
    if not any(map(str.isdigit, lower)) and "@" not in lower:
        return None if word in ("may", "march") else lexicon.CLASSES.get(lower)
    return next((name for name, shape in _SHAPES.items() if shape.fullmatch(lower)), None)


def value_frame(words: Words, *, named: bool = False) -> Frame:
    """Where some words are numbers, days or the like, those are the value, and the others say of what."""
    kept = _meaningful(words)
    typed = {} if named else {word: kind for word in kept if (kind := type_of(word))}
    if not typed:
        is_name = any(not word.islower() for word in kept)
        return Frame(
            subject=frozenset(), value=content(kept), types=frozenset(["name" if is_name else "word"])
        )
    types = set(typed.values())
    if "day" in types and any(word.isalpha() and not word.lower().endswith("day") for word in typed):
        types.discard("number")  # The 3 of "March 3".
    rest = [word for word in kept if word not in typed and word.lower() not in lexicon.CURRENCIES]
    return Frame(
        subject=frozenset(), qualifiers=content(rest), value=content(list(typed)), types=frozenset(types)
    )


def frame_of(words: Words, implied: Words = ("I",)) -> Frame | None:
    """None if there is no verb. A clause that starts at its verb has the `implied` subject."""
    at = verb_position(words)
    if at is None:
        return None
    subject = words[:at] or implied
    verb, rest, negated, past = _verb_group(words[at:])
    if verb == "be":
        frame = _copula(subject, rest)
    elif (verb in lexicon.ENDINGS or (verb, *rest[:1]) == ("give", "up")) and not negated:
        frame = _ending(subject, verb, rest, past) or _predicate(subject, verb, rest, past)
    else:
        frame = _predicate(subject, verb, rest, past)
    return replace(frame, negated=True, changes=False) if negated else frame


def verb_position(words: Words) -> int | None:
    lower = [word.lower() for word in words]
    if len(lower) > 1 and lower[0] in lexicon.PRONOUNS - {"this", "that"}:
        return 1
    free = [at for at in range(1, len(words)) if lower[at - 1] not in DETERMINERS or words[at - 1] == "A"]
    free = [at for at in free if words[at].islower()]
    opens = bool(lower) and (lower[0].endswith(("ed", "s")) or lower[0] in lexicon.IRREGULAR)
    for found in (
        [at for at, word in enumerate(lower) if word in AUXILIARIES],
        [at for at in free if _is_finite(lower[at]) and lemma(lower[at]) in lexicon.VERBS],
        [0] if opens and len(lower) > 1 and lemma(lower[0]) in lexicon.VERBS else [],
        [at for at in free if lemma(lower[at]) in lexicon.VERBS],
        [at for at in free[:3] if _is_finite(lower[at]) and at < len(words) - 1 and not type_of(words[at])],
    ):
        if found:
            return found[0]
    return None


def _is_finite(word: str) -> bool:
    return word.endswith(("s", "ed")) or word in lexicon.IRREGULAR


def _verb_group(words: Words) -> tuple[str, Words, bool, bool]:
    """The main verb, what follows it, whether it is negated, and whether it is in the past."""
    count = next(
        (at for at, word in enumerate(words) if word.lower() not in AUXILIARIES | {"not", "never"}),
        len(words),
    )
    helpers, rest = {word.lower() for word in words[:count]}, words[count:]
    negated = bool(helpers & {"not", "never"})
    first = rest[0].lower() if rest else ""
    verbal = lemma(first) in lexicon.VERBS and rest[0].islower() and not (type_of(first) and len(rest) == 1)
    verbal = verbal and (
        first.endswith(("ed", "ing"))
        or first in (*lexicon.IRREGULAR, "due", "born", "set", "led", "run", "cut")
    )
    if rest and (verbal or not helpers & (BE | HAVE)):
        past = not helpers & BE and (first.endswith("ed") or first in lexicon.IRREGULAR.keys() - {"goes"})
        return lemma(first), rest[1:], negated, past or "did" in helpers or bool(helpers & {"was", "were"})
    return "be" if helpers & BE else "have", rest, negated, "had" in helpers


def _copula(subject: Words, rest: Words) -> Frame:
    opener = rest[0].lower() if rest else ""
    is_name = all(
        word[0].isupper() and word.lower() not in DETERMINERS | lexicon.PRONOUNS for word in subject
    )
    if is_name and (opener in DETERMINERS - {"a", "an"} or "'s" in rest):
        return _copula(rest, subject)  # "Ana is my manager" is "My manager is Ana".
    frame = _about(subject, value_frame(rest))
    definite = subject[0].lower() in DETERMINERS or "'s" in subject
    if frame.relation in _NAMED_VALUES and frame.types <= {"name", "word", "number"}:
        return replace(_about(subject, value_frame(rest, named=True)), single=True)
    somewhere = frame.types == {"name"} or (opener == "in" and frame.types == {"number"} and frame.qualifiers)
    if opener in ("in", "at") and definite and somewhere and not frame.relation:
        return _related(subject, "place", rest)
    if opener == "with" and frame.types == {"name"}:
        return replace(frame, relation="with", single=definite)
    single = (
        not frame.types & {"name", "word"}
        or (frame.types == {"name"} and definite and opener not in ("a", "an", *PREPOSITIONS))
        or bool(frame.subject & lexicon.ATTRIBUTES)
    )
    several = frame.head in lexicon.SEVERAL and frame.types <= {"name", "word"}
    return replace(frame, single=single and not several, changes="new" in subject)


def _predicate(subject: Words, verb: str, rest: Words, past: bool) -> Frame:
    lower = [word.lower() for word in rest]
    if verb == "take" and lower[:1] == ["place"]:
        return _copula(subject, rest[1:])
    if "as" in lower and (verb == "replac" or (verb, *lower[:1]) == ("take", "over")):
        return replace(_copula(["the", *rest[lower.index("as") + 1 :]], subject), changes=True)
    if verb in ("start", "begin") and past and lower and lower[0].endswith("ing"):
        frame = _predicate(subject, lemma(lower[0]), rest[1:], past=False)
        return replace(frame, changes=frame.single)
    if verb in lexicon.SETTERS and ("to" in lower or "until" in lower or verb == "becom"):
        return _setting(subject, verb, rest)
    phrase = (verb, lower[0] if lower and lower[0] in PREPOSITIONS else "")
    value = value_frame(rest)
    timed = bool(value.types & {"day", "clock"}) and not value.qualifiers
    relation = lexicon.ARRIVALS.get(phrase)
    # "Joined a gym" names no employer.
    proper = any(word[0].isupper() for word in rest[bool(phrase[1]) :][:1])
    if relation and not timed and (proper or relation != "employer"):
        return replace(_related(subject, relation, rest), changes=True)
    relation = lexicon.SINGLE_RELATIONS.get(phrase)
    if (
        relation is not None
        and not (relation in _NAMED_VALUES and timed)
        and (not past or relation == "birth")
    ):
        return _related(subject, relation, rest)
    frame = _about(subject, value)
    personal = frame.subject == {"me"} and bool(frame.types & {"day", "clock", "colour"})
    single = verb in lexicon.STATIVE and not (past or personal or frame.types & {"name", "word"})
    return replace(frame, relation=verb, qualifiers=frame.qualifiers | _named(frame), single=single)


def _setting(subject: Words, verb: str, rest: Words) -> Frame:
    """ "The rent rose from 900 to 950", or "We moved the demo to Friday"."""
    lower = [word.lower() for word in rest]
    to = max((at for at, word in enumerate(lower) if word in ("to", "until")), default=-1)
    before, after = rest[: max(to, 0)], rest[to + 1 :]
    split = lower.index("from") if "from" in lower[: max(to, 0)] else len(before)
    moved = [word for word in before[:split] if word.lower() not in _PARTICLES]
    if moved and moved[0] != "by":
        subject = moved
    frame = _copula(subject if "'s" in subject or len(subject) == 1 else ["the", *subject], after)
    placed = frame.types <= {"name", "word"} or (frame.types == {"number"} and bool(frame.qualifiers))
    if verb == "move" and placed and not frame.relation:
        frame = _related(subject, "place", after)
    elif verb == "go" and frame.types != {"number"}:
        return replace(frame, relation=verb, single=False)
    return replace(frame, changes=True, former=value_frame(before[split + 1 :]).value)


def _ending(subject: Words, verb: str, rest: Words, past: bool) -> Frame | None:
    if not past and verb != "quit":
        return None  # "The train leaves at nine."
    rest = [word for word in rest if word.lower() not in _PARTICLES]
    if rest and rest[0].islower() and rest[0].endswith("ing"):
        frame = _predicate(subject, lemma(rest[0]), rest[1:], past=False)
        return replace(frame, negated=True, changes=True)
    frame = _about(subject, value_frame([word for word in rest if word != "job"], named=True))
    return replace(frame, negated=True, changes=True, ending=verb if verb in lexicon.ENDINGS else "stop")


def _related(subject: Words, relation: str, rest: Words) -> Frame:
    if relation not in _NAMED_VALUES:
        frame = _about(subject, value_frame(rest))
        # Preferring tea says nothing about preferring aisle seats.
        single = relation != "preference" or not frame.types & {"name", "word"}
    else:
        # The value stops at the next preposition: "at Acme as a nurse".
        stop = next((at for at in range(2, len(rest)) if rest[at] in PREPOSITIONS - {"of"}), len(rest))
        frame, single = _about(subject, value_frame(rest[:stop], named=True)), True
        if any(type_of(word) == "day" and word.lower().rstrip("s").endswith("day") for word in rest[stop:]):
            frame = replace(frame, qualifiers=content(rest[stop:]))  # "At Acme on Mondays" is one job of two.
    extra = _named(frame) if frame.relation != relation and relation else frozenset()
    return replace(
        frame, relation=relation or frame.relation, qualifiers=frame.qualifiers | extra, single=single
    )


def _named(frame: Frame) -> frozenset[str]:
    """The noun of "my manager", once a verb takes its place as the relation."""
    return frozenset([f"'{frame.relation}"] if frame.relation else [])


def _about(subject: Words, value: Frame) -> Frame:
    words = [word for word in subject if word.lower() not in ("new", "current", "correct", "real", "actual")]
    lower = [word.lower() for word in words]
    owner: Words = ()
    if "'s" in lower:
        owner, words = words[: lower.index("'s")], words[lower.index("'s") + 1 :]
    elif cut := next((at for at, word in enumerate(lower) if word in ("of", "for")), 0):
        words, owner = words[:cut], words[cut + 1 :]
    others = lexicon.SELF | lexicon.PRONOUNS
    nouns = [_term(word) for word in _meaningful(words) if word.lower() not in others]
    owners = content([word for word in owner if word.lower() not in others])
    relation = lexicon.ATTRIBUTE_RELATIONS.get(nouns[-1], "") if nouns else ""
    if relation:
        nouns.pop()
    terms = frozenset(nouns) | owners
    if not terms and (set(lower) & lexicon.SELF):
        terms = frozenset(["me"])
    return replace(value, subject=terms, head=nouns[-1] if nouns else "", owners=owners, relation=relation)


def _meaningful(words: Words) -> list[str]:
    return [word for at, word in enumerate(words) if word.lower() not in FILLERS or (word == "A" and at)]


def _term(word: str) -> str:
    lower = word.casefold()
    return lemma(lower) if lower.isalpha() else lower.lstrip("$").replace(",", "")
