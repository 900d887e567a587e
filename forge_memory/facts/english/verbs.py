"""Find the verb of an English clause, without a tagger."""

from typing import NamedTuple

from forge_memory.facts.english import lexicon
from forge_memory.facts.english.lexicon import AUXILIARIES, BE, DETERMINERS, HAVE, lemma
from forge_memory.facts.english.values import Words, type_of

_NEGATIONS = frozenset(["not", "never"])
_PARTICIPLES = (*lexicon.IRREGULAR, "due", "born", "set", "led", "run", "cut", "put", "quit", "become")


class VerbGroup(NamedTuple):
    verb: str
    rest: Words
    negated: bool
    past: bool


def verb_position(words: Words) -> int | None:
    lower = [word.lower() for word in words]
    if len(lower) > 1 and lower[0] in lexicon.PRONOUNS - {"this", "that"}:
        return 1
    # After "the" or "my" comes a noun, whatever it looks like.
    free = [at for at in range(1, len(words)) if lower[at - 1] not in DETERMINERS or words[at - 1] == "A"]
    free = [at for at in free if words[at].islower()]
    known = [at for at in free if lemma(lower[at]) in lexicon.VERBS]
    opens = len(lower) > 1 and _is_finite(lower[0]) and lemma(lower[0]) in lexicon.VERBS
    for found in (
        [at for at, word in enumerate(lower) if word in AUXILIARIES],
        [at for at in known if _is_finite(lower[at])],
        [0] if opens else [],
        [at for at in known if lower[at - 1].endswith("s")],
        [
            at
            for at in free[:4]
            if _is_finite(lower[at]) and at < len(words) - 1 and not type_of(words[at - 1])
        ],
        known[-1:] if known and known[-1] < len(words) - 1 else [],
    ):
        if found:
            return found[0]
    return None


def verb_group(words: Words) -> VerbGroup:
    """`words` start at the verb or its first helper."""
    count = next((at for at, w in enumerate(words) if w.lower() not in AUXILIARIES | _NEGATIONS), len(words))
    helpers, rest = {word.lower() for word in words[:count]}, words[count:]
    negated = bool(helpers & _NEGATIONS)
    first = rest[0] if rest else ""
    inflected = first.endswith(("ed", "ing")) or first in _PARTICIPLES
    followed = len(rest) > 1 and rest[1].lower() in lexicon.PREPOSITIONS and not type_of(first)
    is_verb = inflected and first.islower() and (followed or lemma(first) in lexicon.VERBS)
    if rest and ((is_verb and (len(rest) > 1 or not helpers & BE)) or not helpers & (BE | HAVE)):
        first = first.lower()
        simple_past = first.endswith("ed") or first in lexicon.IRREGULAR.keys() - {"goes"}
        past = bool(helpers & {"did", "was", "were"}) or (simple_past and not helpers & BE)
        return VerbGroup(lemma(first), rest[1:], negated, past)
    return VerbGroup("be" if helpers & BE else "have", rest, negated, bool(helpers & {"had", "was", "were"}))


def _is_finite(word: str) -> bool:
    return (word.endswith(("s", "ed")) and not word.endswith(("ss", "us"))) or word in lexicon.IRREGULAR
