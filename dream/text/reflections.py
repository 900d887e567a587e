"""Judge what an agent wrote: is it advice, and is it the same advice as another text?"""

import difflib
import functools
import re
from dataclasses import dataclass

from dream.memos import memoized
from dream.model import digest
from dream.patterns import regex
from dream.text.words import (
    bands,
    exact_tokens,
    negations,
    opposed,
    overlap,
    stem,
    term_set,
    terms,
    vocabulary,
)

_REPORTS_FAILURE = regex(
    r"\b(fail(ed|s)|broke|useless|(was|is|went) wrong|(got|gave|threw|raised|with) (an? |the )?\w*error"
    r"|not (work|help|fix|pass)\w*|(did|does)n['’]t|no effect|gave up)\b"
    r"|^\W*(do not|don['’]t|never|avoid|error|failure)\b",
    re.IGNORECASE,
)
_RATIONALE = regex(r"\b(to (avoid|prevent)|because|this (\w+ ){0,2}(ensures|prevents|avoids))\b[^.;]*", re.I)
_ADVISES = regex(
    r"\b(should|must|needs?|instead|next time|I will|make sure|ensure|always|before|first|prefer|requires?)\b"
    r"|(^|[.;:,] +)(try|use|run|set|check|add|edit|install|keep|verify)\b",
    re.IGNORECASE,
)
_DEBRIS = regex(r"\*\*|^\s*(?:[-*>#]+\s+)+|^\W*(?:lesson|distilled|reflection)\s*:\W*", re.I | re.M)
_FILLER = "always please make sure ensure remember note important really simply need try use using"
_SAME_WORDS = "check=verify=confirm=validate run=execute edit=modify=change delete=remove before=prior"
# A word that only one of two texts has can turn the advice around.
_QUALIFIERS = vocabulary("only except unless instead rather after before until stop skip less more")


@dataclass(frozen=True, slots=True)
class _Gist:
    terms: tuple[str, ...]
    guard: str


def tidy(text: str) -> str:
    return " ".join(_DEBRIS.sub("", text).split())


def is_advice(text: str) -> bool:
    """ "X failed" and "never do X" are not: the dead ends already say that, in fewer words."""
    return bool(term_set(text)) and (bool(_ADVISES.search(text)) or not _REPORTS_FAILURE.search(text))


def advice_id(text: str, user: str | None) -> str:
    return f"L-{digest('advice', user, ' '.join(tidy(text).lower().split()), exact_tokens(tidy(text)))}"


def advice_keys(text: str, user: str | None) -> tuple[str, ...]:
    gist = _gist(text)
    return bands(set(gist.terms), (user, gist.guard), count=10, width=4)


def advice_terms(text: str) -> set[str]:
    """Of two texts that are the same advice, one has all of the other's."""
    gist = _gist(text)
    return {f"{gist.guard} {term}" for term in gist.terms}


def same_advice(first: str, second: str) -> bool:
    """One may say a little more than the other, but nothing else: a wrong merge costs more than a copy."""
    one, other = _gist(first), _gist(second)
    left, right = set(one.terms), set(other.terms)
    if one.guard != other.guard or not (left <= right or right <= left) or overlap(left, right) < 0.7:
        return False
    if opposed(left, right) or (left ^ right) & {stem(word) for word in _QUALIFIERS}:
        return False
    order, other_order = ([t for t in dict.fromkeys(g.terms) if t in left & right] for g in (one, other))
    return difflib.SequenceMatcher(None, order, other_order, autojunk=False).ratio() >= 0.9


@functools.cache
def _plain_terms() -> dict[str, str]:
    groups = [group.split("=") for group in _SAME_WORDS.split()]
    return {stem(word): stem(group[0]) for group in groups for word in group} | dict.fromkeys(
        terms(_FILLER), ""
    )


@memoized(20_000)
def _gist(text: str) -> _Gist:
    plain = _plain_terms()
    # The same advice is often given for a reason put in other words.
    advice = bare if len(terms(bare := _RATIONALE.sub("", text))) >= 5 else text
    found = tuple(kept for term in terms(advice) if (kept := plain.get(term, term)))
    return _Gist(found or tuple(terms(text)), digest(negations(text), exact_tokens(text)))
