"""The text and the words that items and lessons are found by."""

import re
from collections.abc import Sequence

from dream.filing import filing_keys
from dream.memos import memoized
from dream.model import Item, Lesson, digest
from dream.text.words import search_terms

_MOST_TERMS = 48
_LONGEST_DOCUMENT = 400
_TELLING_TEXT = 60
_key = memoized(20_000)(digest)


def item_document(item: Item) -> str:
    heading = item.title or re.sub(r"[\W_]+", " ", item.id)
    # A short title says too little, and a long description would drown a good one.
    return heading if len(heading) > 24 else f"{heading} {item.description[:300]}".strip()


def lesson_document(text: str, procedure: Sequence[str]) -> str:
    """The start of a long script says little of what it is for, and is dear to embed."""
    is_told_by_its_text = len(text) >= _TELLING_TEXT and sum(map(len, procedure)) > _LONGEST_DOCUMENT
    return whole_document(text, () if is_told_by_its_text else procedure)


def whole_document(text: str, procedure: Sequence[str]) -> str:
    """Up to format 0007, every lesson's vector was made from this."""
    return "\n".join([text, *procedure])[:_LONGEST_DOCUMENT]


def term_keys(text: str, user: str | None = None) -> list[str]:
    return [_key("term", user, term) for term in list(dict.fromkeys(search_terms(text[:4000])))[:_MOST_TERMS]]


def item_terms(item: Item) -> list[str]:
    keys = term_keys(f"{item.title} {item.id}")
    return [*keys, digest("category", item.category)] if item.category else keys


def lesson_keys(lesson: Lesson) -> set[str]:
    said = "\n".join([*lesson.errors, lesson.text, *lesson.procedure]) * lesson.is_servable
    return filing_keys(lesson).union(term_keys(said, lesson.user))
