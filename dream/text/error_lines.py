"""Pick the error out of an output, in a form that is the same from one item to the next."""

import re

from dream.memos import memoized
from dream.model import Attempt
from dream.patterns import regex
from dream.text.words import STOP_WORDS, vocabulary, words

_MOST_LINES = 4
_ERROR = regex(r"err|fail|fatal|cannot|can't|could ?n|unable|denied|exception|not found|invalid", re.I)
_OUTSIDE = regex(
    r"refused|unreachable|no route|timed? ?out|no space|disk (is )?full|quota|corrupt|damaged|rate.?limit"
    r"|too many (requests|open|connections)|unavailable|out of memory|read.only file|resolve host"
    r"|name resolution|connection (reset|closed|lost)|bad gateway|(get|acquire|obtain) (the )?lock"
    r"|(open|connect to) .{0,30}database|input.output error|outage|is down",
    re.IGNORECASE,
)
_VERDICT_WORDS = STOP_WORDS | vocabulary(
    """answer assert assertion assertionerror bad check checker checks code compliant condition correct error
    evaluation exit expected fail failed failing fails failure false finding got incorrect match met mismatch
    no non noncompliant nope not ok output pass passed rejected resolved result reward rule satisfied scan
    scanner score status still task test tests true unresolved verification verifier verify wrong"""
)
_VARYING = regex(r"[/\d]|\w[_.]\w")


@memoized(8192)
def error_lines(output: str) -> tuple[str, ...]:
    """The lines that report an error, or else the last line."""
    lines = [stripped[:300] for line in output.splitlines() if (stripped := line.strip())]
    outside = [line for line in lines if _OUTSIDE.search(line)]
    reported = [line for line in reversed(lines) if _ERROR.search(line)]
    return tuple(dict.fromkeys(outside + reported))[:_MOST_LINES] or tuple(lines[-1:])


def errors_of(attempt: Attempt) -> tuple[str, ...]:
    last_failed = [action.output for action in attempt.actions if action.ok is False][-1:]
    return tuple(line for output in (attempt.output, *last_failed) for line in error_lines(output))


@memoized(8192)
def gist(line: str, names: frozenset[str] = frozenset()) -> str:
    """The line without numbers, paths, identifiers and the given names."""
    steady = " ".join(chunk for chunk in line.split() if not _VARYING.search(chunk))
    return " ".join(word for word in words(steady) if word not in names)


def sounds_outside(line: str) -> bool:
    """Whether it names a fault of the machine or the network."""
    return bool(_OUTSIDE.search(line))


def is_plain_no(error_gist: str) -> bool:
    """Whether it says no more than that the verifier was not satisfied."""
    return _VERDICT_WORDS.issuperset(error_gist.split())


def shows(known_error: str, text: str) -> bool:
    """Whether the text quotes most of a known error, or is itself a telling part of it."""
    known, given = set(gist(known_error).split()) - _VERDICT_WORDS, set(words(text)) - _VERDICT_WORDS
    shared = len(known & given)
    return shared > 0 and (shared >= 0.7 * len(known) or shared >= max(2, 0.7 * len(given)))
