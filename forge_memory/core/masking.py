"""Mask secrets before text is stored."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from dream.model import CUT, MASK
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.secrets import earlier, fields, search
from forge_memory.core.secrets.names import held_by

PATTERNS_SETTING = "FORGE_MEMORY_SECRET_PATTERNS"
MOST_PATTERNS = 1_000

Masker = Callable[[str], str]

_MARK = re.compile(f"{re.escape(MASK)}|{re.escape(CUT)}")
_as_earlier = ContextVar("as_earlier", default=False)
_added: list[Masker] = []


def add_masker(masker: str | re.Pattern[str] | Masker) -> None:
    """Mask more in this process: what a regular expression matches, or what a function takes out.

    Args:
        masker: A pattern, of which only the group named `secret` goes if it has one. Or a function that
            returns the text to store: it must be deterministic, and if it raises, the write is refused.

    Raises:
        InvalidInputError: It is neither a valid pattern nor a function.
    """
    if isinstance(masker, str | re.Pattern):
        masker = _by_pattern(masker, "The masker")
    elif not callable(masker):
        raise InvalidInputError(
            f"A masker must be a regular expression or a function, not {type(masker).__name__}."
        )
    _added.append(masker)


def mask(text: str) -> str:
    # The user's go first: ours might take a part of their secret, and leave the rest unrecognisable.
    text = mask_own(text)
    return (earlier.masked if _as_earlier.get() else search.masked)(text)


def mask_own(text: str) -> str:
    """By the operator's patterns and the program's maskers alone."""
    if file := os.environ.get(PATTERNS_SETTING, "").strip():
        for masker in _maskers_in(file):
            text = masker(text)
    for masker in _added:
        text = _applied(masker, text)
    return text


def check_patterns() -> None:
    """For a process that stays: a bad file of patterns should stop its start, not each write."""
    mask_own("")


def names_a_secret(name: str) -> bool:
    """Whether some values would be masked under this name."""
    return held_by(name) is not None


def is_secret_field(name: str, value: str) -> bool:
    """Whether an argument, a label or a fact's key of this name makes the value a secret."""
    return (earlier.is_secret_field if _as_earlier.get() else fields.is_secret_field)(name, value)


def mask_mapping(given: Mapping[str, Any]) -> dict[str, Any]:
    """The values that their keys give away. Each has been through `mask`."""
    return (earlier.masked_mapping if _as_earlier.get() else fields.masked_mapping)(given)


def mask_list(given: list[Any]) -> list[Any]:
    """The values that their neighbours give away. Each has been through `mask`."""
    return (earlier.masked_list if _as_earlier.get() else fields.masked_list)(given)


def mask_arguments(tool: str, given: list[Any]) -> list[Any]:
    return (earlier.masked_arguments if _as_earlier.get() else fields.masked_arguments)(tool, given)


@contextlib.contextmanager
def earlier_masks() -> Iterator[None]:
    """Clean as the first release did, to work out an id that it gave. Store nothing that comes of it."""
    token = _as_earlier.set(True)
    try:
        yield
    finally:
        _as_earlier.reset(token)


def _applied(masker: Masker, text: str) -> str:
    try:
        masked: object = masker(text)
        fault = f"returned {type(masked).__name__}, not text"
    except Exception as error:
        masked, fault = None, f"raised {type(error).__name__}"
    if isinstance(masked, str):
        return masked
    # Raised out here, so that it does not carry the masker's own error, which may quote the secret.
    name = getattr(masker, "__name__", type(masker).__name__)
    raise InvalidInputError(f"The masker {name} {fault}, so nothing was stored. Mend it, and try again.")


def _by_pattern(given: str | re.Pattern[str], what: str) -> Masker:
    try:
        pattern = re.compile(given)
        matches_nothing = pattern.fullmatch("") is not None
    except (re.error, RecursionError, OverflowError, TypeError) as error:
        raise InvalidInputError(f"{what} is not a regular expression for text: {error}.") from None
    if matches_nothing:
        raise InvalidInputError(f"{what} matches empty text. Make it match at least one character.")

    def replaced(match: re.Match[str]) -> str:
        start, end = match.span("secret") if match.groupdict().get("secret") is not None else match.span()
        # Text is masked again by a server or a replay, and must come out the same.
        marks = _MARK.finditer(match.string, max(0, start - len(MASK)), end + len(MASK))
        if start == end or any(mark.start() <= start and end <= mark.end() for mark in marks):
            return match[0]
        return match.string[match.start() : start] + MASK + match.string[end : match.end()]

    return lambda text: pattern.sub(replaced, text)


@functools.cache
def _maskers_in(file: str) -> list[Masker]:
    from forge_memory.core.reading import files, lines

    maskers: list[Masker] = []
    try:
        with files.open_text(Path(file).expanduser().absolute()) as text:
            for line in text.lines():
                where = f"{file}, line {line.line},"
                if isinstance(line, lines.Unreadable):
                    raise InvalidInputError(f"{where} cannot be read: {line.cause}.")
                written = line.value.strip(lines.PADDING)
                if written and not written.startswith("#"):
                    maskers.append(_by_pattern(written, where))
                if len(maskers) > MOST_PATTERNS:
                    raise InvalidInputError(f"{file} has more than {MOST_PATTERNS:,} patterns.")
    except InvalidInputError as error:
        raise InvalidInputError(
            f"{PATTERNS_SETTING}: {error} No text is taken until that is mended."
        ) from None
    return maskers
