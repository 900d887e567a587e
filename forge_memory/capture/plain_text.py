"""Read a chat, a meeting's notes or any other text, and tell who said what."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime

from forge_memory.capture.lines import lines_of, visible, without_code
from forge_memory.capture.records import ROLES, UNHEARD, USER, Line
from forge_memory.capture.times import Times

_HEADINGS = re.compile(
    r"(?:note|decision|decided|agreed|action|todo|update|correction|reminder|remember|summary|subject|title"
    r"|date|time|from|to|cc|re|agenda|attendee|present|deadline|due|status|error|warning|example|question"
    r"|answer|edit|fyi|ps|important|result|output|source|topic|location|owner|next|step|option|export\w*)s?\b",
    re.IGNORECASE,
)
_STAMP = r"(?:[\[(][^\])]{0,20}\d:\d\d[^\])]{0,20}[\])]|\d[\d/.,: T-]{2,20}\d(?: ?[AaPp][Mm])?(?: -)?)"
_LABEL = re.compile(
    rf"\s*(?:(?P<before>{_STAMP})\s+)?[#*_>\s]{{0,8}}"
    r"(?P<name>[^\W\d_][\w.'’-]{0,24}(?: [^\W_][\w.'’-]{0,24}){0,2}?)"
    rf"(?: said)?[*_]{{0,2}}(?:\s(?P<after>{_STAMP}))?\s?[:：](?![\d/\\:])[*_]{{0,2}}\s*"
)
_STAMP_WITH_A_DAY = re.compile(r"\d{4}|\d[/.-]\d\d?[/.-]\d.*\d:\d\d")
_ROLE_ALONE = re.compile(rf"\W{{0,8}}(?P<name>{'|'.join(ROLES)})[*_\]\s]{{0,8}}$", re.IGNORECASE)
_WRAPPED_AFTER = 55
_OPENS_A_BLOCK = re.compile(r"\s*(?:[-*•>#|]|\d+[.)]\s)")


def read_plain_text(raw: Sequence[str], times: Times) -> list[Line]:
    """Text before any label, or with none, is the user's."""
    return [
        line
        for speaker, first, at, said in _turns(raw, times)
        if speaker not in UNHEARD
        for line in lines_of("\n".join(_unwrapped(said)), speaker, first=first, at=at)
    ]


def _turns(raw: Sequence[str], times: Times) -> Iterator[tuple[str, int, datetime | None, list[str]]]:
    prose = without_code([visible(line) for line in raw])
    labels = [_LABEL.match(line) or _ROLE_ALONE.match(line) for line in prose]
    speakers = _speakers(Counter(label["name"] for label in labels if label))
    turn: tuple[str, int, datetime | None, list[str]] = (USER, 1, None, [])
    for number, (line, label) in enumerate(zip(prose, labels, strict=True), 1):
        if label and label["name"] in speakers:
            yield turn
            turn = (speakers[label["name"]], number, _time(label, times), [line[label.end() :]])
        else:
            turn[3].append(line)
    yield turn


def _time(label: re.Match[str], times: Times) -> datetime | None:
    stamp = (label.groupdict().get("before") or label.groupdict().get("after") or "").strip("[]() -")
    return times.first_readable([stamp]) if _STAMP_WITH_A_DAY.search(stamp) else None


def _speakers(labels: Counter[str]) -> dict[str, str]:
    known = ROLES | {role: role for role in UNHEARD}
    roles = {name: known[name.lower()] for name in labels if name.lower() in known}
    if USER in roles.values():
        return roles  # In a chat with an assistant, any other label is part of a message.
    names = [
        name
        for name in labels
        if name not in roles and not _HEADINGS.match(name) and not any(w[0].islower() for w in name.split())
    ]
    if len(names) + len(roles) < 2:
        names = [name for name in names if labels[name] > 1]
    return roles | {name: name for name in names}


def _unwrapped(lines: list[str]) -> list[str]:
    """Join a sentence that was wrapped onto the line where it starts."""
    joined: list[list[str]] = []
    target = 0
    for index, line in enumerate(lines):
        before = lines[index - 1].strip() if index else ""
        runs_on = len(before) > _WRAPPED_AFTER and (before[-1].isalnum() or before[-1] == ",")
        is_new = re.match(r"\s*(?:I|We|My|Our|The|Remember)\b", line) or _LABEL.match(line)
        joined.append([])
        if not (runs_on and line.strip()) or is_new or _OPENS_A_BLOCK.match(line):
            target = index
        joined[target].append(line)
    return [" ".join(parts) for parts in joined]
