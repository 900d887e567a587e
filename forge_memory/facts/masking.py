"""Mask the entries that are already in a user's log."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dream.model import MASK
from forge_memory.core.fact_entries import Entry
from forge_memory.core.masking import is_secret_field
from forge_memory.core.scrubbing import Scrubber
from forge_memory.facts import intake

_LABELS = ("key", "source", "kind", "session", "agent", "inherited_agent")
_ADDRESS = "langgraph "
"""The LangGraph store finds its items by the tags that begin so."""


def masked_entries(entries: Sequence[Entry], scrubber: Scrubber) -> dict[str, Entry]:
    """Those that change, by id."""
    said = [_said(each, scrubber) for each in entries]
    pairs = ((entry, _derived(entry, masked, scrubber)) for entry, masked in zip(entries, said, strict=True))
    return {after.id: after for before, after in pairs if after != before}


def _said(entry: Entry, scrubber: Scrubber) -> Entry:
    text = _text(entry.text, scrubber)
    value = entry.value
    if value and _has_given_value(entry):
        value = _text(value, scrubber)
        if entry.key and is_secret_field(entry.key, value):
            text, value = text.replace(value, MASK), scrubber.learn(value, MASK)
    labels: dict[str, Any] = {name: scrubber.text(held) for name in _LABELS if (held := getattr(entry, name))}
    return replace(entry, text=text, value=value, **labels)


def _derived(before: Entry, entry: Entry, scrubber: Scrubber) -> Entry:
    """Tags may quote the text, and a fragment was completed with the words of another statement."""
    entry = replace(
        entry,
        value=entry.value
        and (scrubber.without_known(entry.value) if _has_given_value(entry) else entry.value),
        normalized=scrubber.without_known(_text(entry.normalized, scrubber)),
        tags=tuple(tag if tag.startswith(_ADDRESS) else scrubber.derived(tag) for tag in entry.tags),
        entities=tuple(map(scrubber.derived, entry.entities)),
    )
    if entry.op != "state" or (entry.text, entry.normalized) == (before.text, before.normalized):
        return entry
    own = intake.worded(entry)
    is_whole = intake.worded(before).normalized == before.normalized
    normalized = own.normalized if is_whole else entry.normalized
    return replace(entry, normalized=normalized, gist=own.gist, asserted=own.asserted)


def _has_given_value(entry: Entry) -> bool:
    """A link's value is an id. The LangGraph store's is a digest, without which its versions would merge."""
    is_an_item = any(tag.startswith(_ADDRESS) for tag in entry.tags)
    return entry.op == "state" and not (is_an_item and re.fullmatch("[0-9a-f]{16}", entry.value or ""))


def _text(stored: str, scrubber: Scrubber) -> str:
    """What is JSON stays JSON."""
    if stored.startswith(("{", "[")):
        try:
            data = json.loads(stored)
        except (ValueError, RecursionError):
            return scrubber.text(stored)
        if (masked := scrubber.data(data)) != data:
            stored = json.dumps(masked, ensure_ascii=False)
    return scrubber.text(stored)
