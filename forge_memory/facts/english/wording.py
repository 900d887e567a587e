"""What a statement's wording says beyond its content: a correction, a change, a hedge, or mere noise."""

import re
from dataclasses import dataclass, replace

from dream.memos import memoized
from dream.model import digest
from forge_memory.core.terms import fold, tidy
from forge_memory.facts.english import lexicon
from forge_memory.facts.english.frames import Frame, frame_of
from forge_memory.facts.english.values import content, tokens, value_of
from forge_memory.facts.english.verbs import verb_position

_LONGEST_READ = 300
_LONGEST_FRAGMENT = 4


def _any_of(phrases: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-])(?:{'|'.join(map(str.strip, phrases.split(';')))})(?![\w-])", re.I)


_CORRECTS = _any_of(
    r"""(?:what )?(?:I|we) meant(?: to (?:say|write|type))?(?: was)?(?! to)(?: that)?;
    correction(?= ?[:,-]); (?:^|(?<=, ))I mean;
    (?:I|we) (?:misspoke|mistyped|misread|misremembered|made (?:a|an) (?:mistake|error|typo)|stand corrected);
    (?:I|we|that|this|it) (?:was|were|is) (?:wrong|mistaken|incorrect|false)(?: about)?;
    (?:that|this|it) (?:was|is) (?:a mistake|a typo|an error);
    (?:I|we) \w+ (?:that|it|this|the \w+) wrong(?:ly)?; (?:that|it) should (?:be|read|say|have been);
    (?:that|this) is not (?:right|correct|true); (?:I|we) mixed (?:that|it|them|things) up;
    my (?:mistake|bad|error); (?:scratch|strike|ignore|forget|disregard) that;
    (?<!to )(?<!help )(?<!will )(?<!can )make that(?! happen| work| possible);
    let me correct (?:that|myself); to correct (?:that|myself); (?:I|we) should have (?:said|written);
    typo(?= ?[:,-]); ^oops; ^whoops; ^erratum"""
)
_REVISES = _any_of(
    r"""actually; in fact; in reality; (?:as )?(?:it )?turn(?:s|ed) out(?: that| to)?; after all;
    ^(?:no|nope|wrong)(?=,); ^(?:no,? )?wait; ^(?:hang|hold) on;
    ^(?:sorry|(?:my )?apologies|excuse me|pardon)(?= ?[,:-]);
    (?:on|upon|after) (?:checking|a closer look|closer inspection|reflection|second thought);
    (?:I|we) (?:just )?(?:re|double-)?checked(?: again)?(?=,| and|:)"""
)
# People take things back in endless ways, but a short opening clause nearly always has one of these roots.
_OPENING = re.compile(r"[^,:;.!]{1,40}[,:;.!]+ ")
_RETRACTS = _any_of(
    r"""mis(?!s(?:ed|ing|ion|es)?\b)\w{3,}; wrong\w*; sorry; apolog\w+; pardon; no; fix; \w*correct\w*;
    typo; wait; error; oops; rather; mean"""
)
_SLIP = re.compile(rf"{_RETRACTS.pattern}|\b(?:mix|muddl|confus|slip|^not\b)", re.I)
_LEAD_IN = re.compile(
    r"^(?:(?:it|that) (?:is|was|should be) )?(?:(?:more like|closer to|about|around|roughly) )?", re.I
)
_ANNOUNCES = _any_of(r"chang\w+; updat\w+; since; news")
_ENDS = _any_of(r"no longer; any ?more; any longer; (?<!is )(?<!am )(?<!are )used to")
_CHANGES = _any_of(
    r"""(?:from )?now(?: on)?; nowadays; lately; at present; these days; going forward; henceforth;
    ^(?:\w+ )?(?:update|change|changed)(?: of plans?)?(?= ?[:,-]); (?:has|have) since(?= ); from today;
    ^from (?:this|next) \w+;
    (?:as of|effective|starting|since) (?:from )?(?:(?:this|last|next) \w+|\w+day|\w+ \d+|\d[\w-]*)"""
)
_HEDGES = _any_of(
    r"""(?:I|we) (?:think|believe|guess|suspect|suppose|assume|reckon|heard|hear|doubt)(?: that)?;
    (?:I|we) (?:have a (?:feeling|hunch)|would guess)(?: that)?; maybe; perhaps; probably; possibly;
    apparently; allegedly; reportedly; supposedly; presumably; (?:un)?likely;
    (?-i:might|may|could)(?! not have); (?:I am )?not (?:\w+ )?(?:sure|certain)(?: but| if| whether)?;
    (?:it )?(?:seems?|appears?)(?: to| that| like); it seems; rumou?r has it(?: that)?;
    (?:if I (?:recall|remember)(?: correctly| right)?); iirc; afaik; as far as I know;
    (?:thinking (?:of|about)|considering); unconfirmed; ^if; (?:pretty|fairly) sure;
    (?:someone|somebody) (?:said|told me)"""
)
_ELSEWHEN = _any_of(r"(?:back )?in (?:19|20)\d\d; years ago; as a (?:child|kid|student); will; going to")
_ADDS = _any_of(r"also; too(?=\W*$); as well; another; in addition; additionally; a second")
_ASIDES = _any_of(
    r"""just; recently; currently; still; again; finally; already; really; definitely; officially; today;
    yesterday; instead; (?:last|this) (?:week|month|year|night|morning|spring|summer|autumn|fall|winter);
    \w+ (?:days?|weeks?|months?|years?) ago; at the moment; by the way; fyi; btw; please note(?: that)?;
    heads up; ^(?:oh|ok|okay|well|so|hey|note|sorry|yes)(?=[,:]); according to [^,]{1,40}(?=,|$);
    ^[^,]{0,40}? (?:confirms?|confirmed|shows?|showed|says?|said) that"""
)
_DENIED = re.compile(
    r"(?:(?:[,;(]| -| and| but) ?not|,? (?:instead of|rather than)|, (?:up|down) from) ([^,;()]+)\)?", re.I
)
_CLAUSE_END = re.compile(r"[;!:,.](?:\s|$)(?!\d{4}\b)|\s[-–—]+\s|[–—]|\s(?:but|and|so)\s")
_REASON = re.compile(
    r"\s(?:because|due to (?!\w+ (?:on|at) )|thanks to|owing to|following|after the|when)\b.*"
)
# "I have a new number: 12" and "New number: 12" both say "my new number is 12".
_NEW = re.compile(
    r"^(?:([^:,]{1,40}?) (?:ha(?:ve|s)(?: got| been given)?|got) an? )?(new [^:,]{1,40})[:,] (?:it is )?",
    re.I,
)
_LABEL = re.compile(r"(\w[\w.'-]*(?: \w[\w.'-]*){0,2}): ")
_PERSON = _any_of("I; me; my; mine; we; us; our; you; your")
_RESPELT = (
    (r"\bcan't|\bcannot", "can not"),
    (r"\bwon't", "will not"),
    (r"n't\b", " not"),
    (r"'m\b", " am"),
    (r"'re\b", " are"),
    (r"'ve\b", " have"),
    (r"'ll\b", " will"),
    (r"\bI'd\b", "I would"),
    (r"\btime zone", "timezone"),
    (r"\b(?:last|family) name", "surname"),
    (r"\bruns? out\b", "expires"),
    (r"^(?:(?:oh|ah|argh|ugh|um+|uh|er|hm+|well|ok(?:ay)?|so|hey)\b[,.!]* )+", ""),
    (r"\b(it|that|he|she|there)'s", r"\1 is"),
)
_RESPELLINGS = [(re.compile(short, re.I), long) for short, long in _RESPELT]
_PLEASANTRY = re.compile(
    r"(?:(?:ok(?:ay)?|k|thanks?|thank you|thx|ty|hi|hello|hey|bye|goodbye|yes|yeah|yep|no|nope|sure|lol|"
    r"(?:ha)+|hm+|"
    r"u[mh]+|oh|ah|cool|great|nice|good|fine|got it|sounds good|please|sorry|so much|very much|a lot|there|"
    r"morning|night|see you|never mind|you're welcome|alright|right|wow)\b\W*)+"
)
_QUESTION = re.compile(
    r"(?:who|what|when|where|why|how|which|is|are|do|does|did|can|could|will|would|should)\b[^.!:,]*\?"
)


@dataclass(frozen=True, kw_only=True)
class Reading:
    act: str = "state"
    """state, change or correct."""
    forceful: bool = False
    """The wording takes something back for certain: "I meant", but not "actually"."""
    hedged: bool = False
    additive: bool = False
    elsewhen: bool = False
    """It tells of a change long ago or yet to come, which says nothing of the present."""
    frame: Frame | None = None
    """None where the text is too long, says several things, or has no verb and no cue."""
    fragment: tuple[str, ...] = ()
    """The words of a value whose subject is left to the conversation."""
    denied: frozenset[str] = frozenset()
    asserted: frozenset[str] = frozenset()
    words: tuple[str, ...] = ()
    """What is left without the cues, hedges and asides."""
    ending: tuple[str, ...] = ()
    """The last clause, if it may be a bare value: the Friday of "I mixed up my days, it is Friday"."""
    gist: str = ""
    speaker: str = ""
    """The Ana of "Ana: I moved", where the text says "I" or "you" and so depends on who speaks."""


def noise(text: str) -> str | None:
    """Why the text states nothing, if it does not."""
    plain = fold(text)
    if not any(map(str.isalnum, plain)):
        return "it has no words"
    if len(plain) < 60 and _PLEASANTRY.fullmatch(plain):
        return "it is only a greeting or an acknowledgement"
    if _QUESTION.fullmatch(plain):
        return "it is a question, not a statement"
    return None


@memoized(20_000)
def read(text: str) -> Reading:
    text = tidy(text)
    if len(text) > _LONGEST_READ:
        return Reading(
            hedged=bool(_HEDGES.match(text)), gist=fold(text), asserted=content(tokens(text[:2_000]))
        )
    for short, long in _RESPELLINGS:
        text = short.sub(long, text)
    plain, hedges = _HEDGES.subn(" ", re.sub(r"^A ", "a ", text))
    hedgeless = " ".join(word for word in tokens(plain.casefold()) if word not in ("the", "an"))
    plain, corrections = _CORRECTS.subn(",", plain.strip())
    plain, retracted, announced = _without_opening(plain.strip(" ,:"))
    plain, revisions = _REVISES.subn(" ", plain.strip(" ,:"))
    plain, changes = _CHANGES.subn(" ", plain.strip(" ,:"))
    revisions, changes = revisions + retracted, changes + announced
    plain, endings = _ENDS.subn(lambda cue: " " if cue[0].lower().startswith("any") else " not ", plain)
    plain, additions = _ADDS.subn(" ", plain)
    instead = bool(re.search(r"\binstead\b", plain, re.I))
    denied = frozenset[str]().union(*(value_of(tokens(each)).terms for each in _DENIED.findall(plain)))
    plain = _ASIDES.sub(" ", _DENIED.sub(",", plain).strip(" ,:")).strip(" ,:")
    plain = _NEW.sub(_as_possessed, _REASON.sub("", plain))
    cued = bool(corrections or revisions or changes or endings or instead or denied)
    frame, fragment, dropped = _main_clause(plain, cued)
    denied |= dropped | (frame.former if frame else frozenset())
    if corrections:
        act = "correct"
    elif changes or endings or instead or (frame and frame.changes):
        act = "change"
    else:
        act = "correct" if revisions or (denied and frame) else "state"
    return Reading(
        act=act,
        forceful=bool(corrections or instead),
        hedged=bool(hedges),
        additive=bool(additions),
        elsewhen=bool(frame and frame.changes and not cued and tells_of_another_time(text)),
        frame=frame,
        fragment=fragment,
        denied=denied,
        words=tuple(tokens(plain)),
        ending=_ending(plain),
        speaker=_speaker(text, plain),
        asserted=content(tokens(plain)) - (denied - frame.value.terms if frame else denied),
        gist=_gist(frame) if frame and frame.single and frame.subject else hedgeless,
    )


def tells_of_another_time(text: str) -> bool:
    return bool(_ELSEWHEN.search(text))


def _speaker(text: str, plain: str) -> str:
    """`plain` has lost the labels that are cues, such as "Update:"."""
    label = _LABEL.match(text)
    spoken = label and plain.startswith(label[0].strip()) and _PERSON.search(text, label.end())
    return fold(label[1]) if label and spoken and not _PERSON.search(label[1]) else ""


def _without_opening(text: str) -> tuple[str, bool, bool]:
    """The text after clauses such as "Sorry, wrong day"; whether they retract; whether they announce."""
    retracted = announced = False
    while (opening := _OPENING.match(text)) and not re.search(r"(?i)\bno longer|\d", opening[0]):
        retracts, announces = _RETRACTS.search(opening[0]), _ANNOUNCES.search(opening[0])
        frame = frame_of(tokens(opening[0]))
        if not (retracts or announces) or (frame and frame.single) or not text[opening.end() :].strip():
            break
        retracted, announced = retracted or bool(retracts), announced or not retracts
        text = text[opening.end() :]
    return text, retracted, announced


def _ending(text: str) -> tuple[str, ...]:
    *before, last = [each.strip() for each in _CLAUSE_END.split(text) if tokens(each)] or [""]
    # After "I called the dentist", "it" is the dentist's. Only a clause about the slip itself may lead up.
    if not all(_SLIP.search(each) for each in before):
        return ()
    words = tokens(_LEAD_IN.sub("", last))
    spoken = any(word.lower() in lexicon.PRONOUNS | lexicon.AUXILIARIES | {"not"} for word in words)
    return tuple(words) if _is_bare(words) and not spoken else ()


def gist_digest(reading: Reading) -> str:
    return digest(reading.gist)


def _as_possessed(new: re.Match[str]) -> str:
    owner = "the" if not new[1] else "my" if new[1].lower() in lexicon.SELF else f"{new[1]}'s"
    return f"{owner} {new[2].lower()} is "


def _gist(frame: Frame) -> str:
    return f"{sorted(frame.topic)} {'not ' * frame.negated}{sorted(frame.value.terms | frame.value.period)}"


def _main_clause(text: str, cued: bool) -> tuple[Frame | None, tuple[str, ...], frozenset[str]]:
    """The one thing stated, its words if it lacks a subject, and the values that the text takes back."""
    stated: list[tuple[Frame, list[str]]] = []
    loose: list[list[str]] = []
    subject = ["I"]
    for clause in _CLAUSE_END.split(text):
        words = _negation_after_helper(tokens(clause))
        if not words:
            continue
        if words[0].lower() in ("it", "he", "she", "they", "that") and (stated or loose):
            words = [*(subject if stated else loose.pop()), *words[1:]]
        if frame := frame_of(words, subject):
            subject = words[: verb_position(words)] or subject
            stated.append((frame, words))
        else:
            loose.append(words)
    affirmed = [each for each in stated if not each[0].negated]
    if cued and len(affirmed) == 2 and not affirmed[0][0].single:
        affirmed = affirmed[-1:]  # "I got a raise, I earn more now": the first part only leads up to it.
    taken_back = frozenset[str]().union(*(frame.value.terms for frame, _ in stated if frame.negated))
    if not stated:
        # Whatever comes before the last words of a correction is only throat-clearing.
        bare = cued and bool(loose) and _is_bare(loose[-1])
        return (Frame(value=value_of(loose[-1])), tuple(loose[-1]), taken_back) if bare else _UNREAD
    if len(stated) == 1 and loose:
        frame = stated[0][0]
        if frame.negated and len(loose) == 1 and _is_bare(loose[0]):
            other = frame.value._replace(terms=value_of(loose[0]).terms)  # "Not X but Y."
            return replace(frame, value=other, negated=False), (), taken_back
        if not cued and not frame.changes:
            return _UNREAD  # A list, perhaps: "in Paris and Rome".
    if len(affirmed or stated) > 1:
        return _UNREAD
    frame, words = (affirmed or stated)[0]
    if affirmed and any(each.changes for each, _ in stated):
        frame = replace(frame, changes=True)
    if len(stated) > 1 and not (cued or frame.changes) and stated[0][0].topic != stated[1][0].topic:
        return _UNREAD
    value = [] if frame.subject else words[(verb_position(words) or 0) + 1 :]
    return frame, tuple(value), taken_back if affirmed else frozenset()


_UNREAD: tuple[None, tuple[str, ...], frozenset[str]] = None, (), frozenset()


def _is_bare(words: list[str]) -> bool:
    return len(content(words)) <= _LONGEST_FRAGMENT


def _negation_after_helper(words: list[str]) -> list[str]:
    """ "Ana not works" (from "no longer works") becomes "Ana does not works", whose verb is plain to see."""
    for at, word in enumerate(words):
        if at and word in ("not", "never") and words[at - 1].lower() not in lexicon.AUXILIARIES:
            return [*words[:at], "does", *words[at:]]
    return words
