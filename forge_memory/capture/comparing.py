"""Where two extractors differ."""

from collections.abc import Sequence

from dream.text.words import negations
from forge_memory.capture.grounding import numbers, stems, words
from forge_memory.capture.records import Finding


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
