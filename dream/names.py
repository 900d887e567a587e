"""An item's own names, and steps with those names taken out."""

import functools
import re

from dream.model import Item
from dream.words import STOP_WORDS, WORD, stem, term_set, vocabulary, words

_SLOT = "\x00"
_SLOT_RUN = re.compile(rf"{_SLOT}(?:[-_./]{_SLOT})+")

# These say what is done, not what it is done to: `dnf install X` and `dnf remove X` are two lessons.
VERBS = vocabulary(
    """install uninstall remove delete add create enable disable start stop restart reload set unset get put
    allow deny open close lock unlock mount unmount mask unmask grant revoke update upgrade run fix check
    yes no not on off true false all"""
)


@functools.lru_cache(maxsize=8192)
def names_of(item: Item) -> frozenset[str]:
    return frozenset(words(f"{item.id} {item.title}")) - STOP_WORDS - VERBS


@functools.lru_cache(maxsize=8192)
def terms_of(item: Item) -> frozenset[str]:
    """What an item is about. Numbers and hashes tell items apart but say nothing of their kind."""
    found = term_set(f"{item.id} {item.title}")
    return frozenset(term for term in found if term.isalpha()) or found


@functools.lru_cache(maxsize=50_000)
def template(step: str, names: frozenset[str]) -> str:
    """The step with a slot for each run of names. A program is never a name."""
    program = re.match(r"\w+(?![-\w./])", step)
    start = program.end() if program else 0

    def slot(word: re.Match[str]) -> str:
        is_flag = word.string[max(word.start() - 2, 0) : word.start()] == " -"
        return _SLOT if word[0].lower() in names and not is_flag else word[0]

    return step[:start] + _SLOT_RUN.sub(_SLOT, WORD.sub(slot, step[start:]))


def frame_of(item: Item, procedure: str) -> frozenset[str]:
    """The item's terms that are not names used in the procedure."""
    return terms_of(item) - {stem(name) for name in names_of(item).intersection(words(procedure))}
