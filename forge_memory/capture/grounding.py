"""Check what a model proposed against the transcript, and against a second opinion."""

import re
import unicodedata
from collections.abc import Sequence

from dream.model import MASK
from dream.text.words import negations
from forge_memory.capture.provider import Candidate
from forge_memory.capture.records import Finding, Line
from forge_memory.core import inputs

_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_COMMON = re.compile("the|and|for|are|was|has|have|not|that|this|with|user|they|their|will|you")
_LINES_OF_CONTEXT = 12
_STEM = 4


def words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def stems(text: str) -> set[str]:
    telling = (word for word in words(text) if len(word) > 2 or not (word.isascii() and word.isalpha()))
    return {word[:_STEM] for word in telling if not _COMMON.fullmatch(word)}


def numbers(text: str) -> set[str]:
    return {number.replace(",", "") for number in _NUMBER.findall(text)}


def grounded(candidate: Candidate, lines: Sequence[Line], extractor: str) -> Finding | None:
    """None unless the quote is on a line, and the numbers and some words of the text are there or before.

    Models miscount, so the line is the one nearest to that named which holds the quote.
    """
    wanted = f" {' '.join(words(candidate.quote))} "
    nearest = sorted(range(len(lines)), key=lambda index: abs(index + 1 - (candidate.line or 1)))
    index = next((i for i in nearest if wanted in f" {' '.join(words(lines[i].text))} "), None)
    if index is None or not wanted.strip():
        return None
    line = lines[index]
    # "Yes, the second one" takes its content from what was offered before.
    context = " ".join(each.text for each in lines[max(index - _LINES_OF_CONTEXT, 0) : index + 1])
    text = inputs.text(candidate.text, "text")
    value = None if candidate.value is None else inputs.text(str(candidate.value), "value", 500)
    if MASK in text or not numbers(text) <= numbers(context) or not stems(text) & stems(context):
        return None
    # A key and a value can overrule another fact, so they stay only where the text bears them out.
    keyed = candidate.key and value and set(words(value)) <= set(words(text))
    return Finding(
        text=text,
        line=line,
        quote=candidate.quote if candidate.quote in line.text else line.text,
        extractor=extractor,
        is_decision=(candidate.kind or "").lower() == "decision",
        key=inputs.text(candidate.key, "key") if keyed else None,
        value=value if keyed else None,
    )


def unmatched(these: Sequence[Finding], those: Sequence[Finding]) -> list[Finding]:
    return [this for this in these if not any(_agree(this, that) for that in those)]


def _agree(first: Finding, second: Finding) -> bool:
    """Other wording is no difference. Another value, number, name or a negation is."""
    if first.line != second.line or bool(negations(first.text)) != bool(negations(second.text)):
        return False
    if first.value and second.value:
        return words(first.value) == words(second.value)
    smaller, larger = sorted((stems(first.text), stems(second.text)), key=len)
    # Words that the line lacks are the extractor's own phrasing, unless they are names.
    names = {word for each in (first, second) for word in each.text.split()[1:] if word[0].isupper()}
    telling = smaller & stems(" ".join([first.line.text, *names]))
    return bool(telling) and telling <= larger and numbers(first.text) == numbers(second.text)
