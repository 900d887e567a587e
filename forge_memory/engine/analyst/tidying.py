"""Make a typed question easier to read: mend its typos, and set aside what only leads up to it."""

import difflib
import functools
import re

from dream.text.words import stem, words
from forge_memory.core.spans_of_time import WEEKDAYS
from forge_memory.engine.analyst.routing import examples

_ALIKE = 0.82
_WORD = re.compile(r"(?<![\w./:@'\"`-])[A-Za-z]{5,}(?![\w/@'\"`-]|[.:]\w)")
_SENTENCE_END = re.compile(r"(?<=[a-z)\d][.!?])\s+(?=\S)")
_REFERS_BACK = re.compile(r"^\W*(?:\w+\W+){0,3}$|\b(?:th(?:at|ose|em)|him|her|why|cause|happened)\b", re.I)
_ASKS = re.compile(
    r"\?$|^(?:so |just |please )?(?:wh\w+|how|any\w*|show|list|tell|give|catch|explain|compare|walk)\b",
    re.IGNORECASE,
)


def without_typos(question: str) -> str:
    """Only letters that were swapped, dropped or doubled in a word of asking. Ids and quotes stay."""

    def mended(found: re.Match[str]) -> str:
        typed = found[0].lower()
        if stem(typed) in _stems():
            return found[0]
        near = difflib.get_close_matches(typed, _vocabulary(), cutoff=_ALIKE)
        return next((each for each in near if each[0] == typed[0] and set(each) == set(typed)), found[0])

    return _WORD.sub(mended, question)


def asking_part(question: str) -> str:
    """Of "I was away on Monday. What is new?", the last sentence. All, if that leans on the others."""
    asking = " ".join(filter(_ASKS.search, _SENTENCE_END.split(question.strip())))
    return question if _REFERS_BACK.search(asking) else asking


@functools.cache
def _vocabulary() -> list[str]:
    texts = (text for intent, texts in examples().items() if intent != "unrelated" for text in texts)
    return sorted({*words(" ".join(texts)), *WEEKDAYS, "yesterday", "weekend"})


@functools.cache
def _stems() -> frozenset[str]:
    return frozenset(map(stem, _vocabulary()))
