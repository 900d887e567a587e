"""Read the journal's sentence about a supersession: its only record of what replaced a lesson back then."""

import re

from forge_memory.server.principal import Principal

_SENTENCE = re.compile(r"replaced by (?P<successor>\S+) in .*: (?P<reason>.*)", re.DOTALL)


def successor_and_reason(why: str | None) -> tuple[str, str] | None:
    found = _SENTENCE.fullmatch(why or "")
    return (found["successor"], found["reason"]) if found else None


def as_told_to(principal: Principal, why: str) -> str:
    """The environment that it names may be that of another user's private item."""
    replaced = successor_and_reason(why)
    return f"replaced by {replaced[0]}: {replaced[1]}" if replaced and principal.user is not None else why
