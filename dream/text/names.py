"""A task's own names, and values with those names taken out."""

from dream.memos import memoized
from dream.model import Item
from dream.patterns import regex
from dream.text.words import STOP_WORDS, WORD_PATTERN, search_set, stem, vocabulary, words

_SLOT = "\x00"
_SLOT_RUN = regex(rf"{_SLOT}(?:[-_./]{_SLOT})+")
_ANY_WORD = regex(f"({WORD_PATTERN})")
_ASCII_WORD = regex("([A-Za-z0-9]+)")  # Several times as quick, and a value may be a whole file.

ID_LIKE = regex(r"(?!\d+\.\d+$)(?=.*\d\d|.*@|.*\d.*\d)[\w@.:+#-]{3,80}")

# These say what is done, not what it is done to: `pkg install X` and `pkg remove X` are two lessons.
VERBS = vocabulary(
    """install uninstall remove delete add create enable disable start stop restart reload set unset get put
    allow deny open close lock unlock mount unmount mask unmask grant revoke update upgrade run fix check
    yes no not on off true false all"""
)


@memoized(8192)
def names_of(item: Item) -> frozenset[str]:
    return frozenset(words(f"{item.id} {item.title}")) - STOP_WORDS - VERBS


@memoized(8192)
def terms_of(item: Item) -> frozenset[str]:
    """What an item is about. Numbers and hashes tell items apart but say nothing of their kind."""
    found = search_set(f"{item.id} {item.title}")
    return frozenset(term for term in found if term.isalpha() or not term.isascii()) or found


def slotted(value: str, names: frozenset[str]) -> str:
    """The value with a slot for each run of names."""
    pieces = (_ASCII_WORD if value.isascii() else _ANY_WORD).split(value)
    pieces[1::2] = [_SLOT if word.lower() in names else word for word in pieces[1::2]]
    return _SLOT_RUN.sub(_SLOT, "".join(pieces))


def general_terms(item: Item, procedure: str) -> frozenset[str]:
    """The item's terms that are not names used in the procedure."""
    return terms_of(item) - {stem(name) for name in names_of(item).intersection(words(procedure))}
