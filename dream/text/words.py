"""Words: how text is split, stemmed and compared."""

import functools
import zlib
from collections.abc import Iterable, Set

import snowballstemmer

from dream.memos import memoized
from dream.model import digest
from dream.patterns import regex

# Scripts written without spaces are split into single characters.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
WORD_PATTERN = rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+"
WORD = regex(WORD_PATTERN)
# Thai, Lao, Burmese and Khmer have no spaces either, but their letters are no words on their own.
_UNSPACED_RUN = regex(rf"[{_UNSPACED}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]+")

_NEGATION = regex(r"\b(?:not|no|never|none|nothing|without|cannot|avoid\w*|dont)\b|n['’]t\b|[不没勿别]")
_EXACT = regex(r"(?<![\w-])--?[A-Za-z][\w-]*|[\w.~$-]*(?:/[\w.*$-]+)+|\w+(?:[._]\w+)+|\w*\d\w*")


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


STOP_WORDS = vocabulary(
    """a an the and or but so of to in on at by for from with as into is are was were be been being am it its
    this that these those i my me we our you your they their there then than do does did have has had will
    would should must can could may might s t which what who how when where if also just very"""
)
_OPPOSITES = (
    "enable/disable install/remove install/uninstall add/remove add/delete create/delete allow/deny "
    "allow/block start/stop open/close lock/unlock mount/unmount mask/unmask grant/revoke before/after "
    "increase/decrease minimum/maximum min/max upgrade/downgrade accept/reject true/false first/last"
)


def words(text: str) -> list[str]:
    return WORD.findall(text.lower())


@memoized(100_000)
def stem(word: str) -> str:
    if len(word) > 40 or not (word.isascii() and word.isalpha()):
        return word
    # A stemmer holds state, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))


def terms(text: str) -> list[str]:
    """The stems of the words that carry meaning, in order. Negations are among them."""
    return [stem(word) for word in words(text) if word not in STOP_WORDS]


def search_terms(text: str) -> list[str]:
    """Like `terms`, but a script without spaces gives pairs of characters: one alone says too little."""
    if text.isascii():
        return terms(text)
    return terms(_UNSPACED_RUN.sub(" ", text)) + [
        run[at : at + 2] for run in _UNSPACED_RUN.findall(text) for at in range(max(len(run) - 1, 1))
    ]


@memoized(20_000)
def search_set(text: str) -> frozenset[str]:
    return frozenset(search_terms(text))


def is_unspaced(text: str) -> bool:
    """Whether it is mostly in a script without spaces."""
    return not text.isascii() and 3 * sum(map(len, _UNSPACED_RUN.findall(text))) > len(text)


@memoized(20_000)
def term_set(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def overlap(first: Set[str], second: Set[str]) -> float:
    """Jaccard similarity."""
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared) if shared else 0.0


@memoized(8192)
def negations(text: str) -> int:
    return len(_NEGATION.findall(text.lower()))


def exact_tokens(text: str) -> list[str]:
    """The numbers, paths, flags and file names in a text: what no rewording may alter."""
    bounded = " ".join(chunk[:200] for chunk in text.split())  # The pattern is quadratic in a word's length.
    return [token.rstrip(".") for token in _EXACT.findall(bounded)]


@functools.cache
def _opposite_stems() -> dict[str, set[str]]:
    opposites: dict[str, set[str]] = {}
    for pair in _OPPOSITES.split():
        one, other = map(stem, pair.split("/"))
        opposites.setdefault(one, set()).add(other)
        opposites.setdefault(other, set()).add(one)
    return opposites


def opposed(first: Set[str], second: Set[str]) -> bool:
    """Whether one set of terms has a word whose opposite stands in the other, in its place."""
    opposites = _opposite_stems()
    return any(
        other in second and other not in first for term in first - second for other in opposites.get(term, ())
    )


def bands(tokens: Iterable[str], salt: object, *, count: int, width: int) -> tuple[str, ...]:
    """MinHash keys: alike sets of tokens are likely to share one, which finds them without a scan."""
    lows = list(map(min, zip(*(_hashes(token, count * width) for token in tokens), strict=True)))
    if not lows:
        return ()
    return tuple(digest(salt, lows[band * width : (band + 1) * width]) for band in range(count))


@memoized(20_000)
def _hashes(token: str, count: int) -> tuple[int, ...]:
    value = zlib.crc32(token.encode())
    return tuple(value * multiplier % 2**64 for multiplier in _multipliers(count))


@functools.cache
def _multipliers(count: int) -> list[int]:
    return [(0x9E3779B97F4A7C15 * (2 * row + 1) ** 3) % 2**64 for row in range(count)]


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters, ended at a sentence or else at a word."""
    line = " ".join(text.split())
    if len(line) <= limit:
        return line
    head = line[: limit - 2]
    end = head.rfind(". ") + 1
    return (head[:end] if end > limit // 2 else head.rsplit(" ", 1)[0]) + " …"
