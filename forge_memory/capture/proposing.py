"""Put findings in the inbox, each once."""

import builtins
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple, Protocol

from dream.model import digest
from dream.text.words import shorten
from forge_memory.capture.records import ASSISTANT, Conversation, Finding, Line, Proposal
from forge_memory.core.errors import ConflictError, NotFoundError
from forge_memory.core.fact_records import Fact
from forge_memory.core.terms import fold
from forge_memory.facts.intake import LARGEST_BATCH

_LONGEST_QUOTE = 400
_SELF_CONTAINED = 30


class FactWriter(Protocol):
    """What a capture needs of the client's `Facts`."""

    def list(self) -> builtins.list[Fact]: ...
    def why(self, fact_id: str) -> object: ...
    def remember_many(self, facts: Iterable[Mapping[str, Any]]) -> builtins.list[Fact]: ...


class LocatedFinding(NamedTuple):
    finding: Finding
    conversation: str
    anchor: str
    """Stands for the source line, whatever the file is called and however a model words the finding."""
    undated_anchor: str
    """What it was if the line was captured without its time."""


def anchored(conversation: Conversation, findings: Sequence[Finding]) -> list[LocatedFinding]:
    before = dict(zip(conversation.lines[1:], conversation.lines, strict=False))
    return [
        LocatedFinding(
            each,
            conversation.title,
            _anchor(each.line, before.get(each.line)),
            _anchor(replace(each.line, at=None), before.get(each.line)),
        )
        for each in findings
    ]


def propose(facts: FactWriter, found: Sequence[LocatedFinding], *, dry_run: bool) -> list[Proposal]:
    try:
        return _propose(facts, found, dry_run)
    except ConflictError:  # Another capture of the same lines got there first.
        return _propose(facts, found, dry_run)


def _propose(facts: FactWriter, found: Sequence[LocatedFinding], dry_run: bool) -> list[Proposal]:
    # Of several mentions the latest is kept, as it is the one that says what holds now.
    now = datetime.now(UTC)
    by_time = sorted(range(len(found)), key=lambda index: found[index].finding.line.at or now)
    distinct = [found[i] for i in sorted({_gist(found[i].finding.text): i for i in by_time}.values())]
    stored = facts.list()
    said_at = {id: fact.affirmed_at for fact in stored for id in fact.statements}
    known = {_gist(fact.text) for fact in stored if fact.state not in ("historical", "superseded")}
    distinct = _said_again(distinct, stored)
    fresh: dict[int, dict[str, Any]] = {}
    counts: Counter[str] = Counter()
    for index, each in enumerate(distinct):
        if _gist(each.finding.text) not in known and not _was_captured(facts, each, said_at):
            fresh[index] = _statement(each, _id(each.anchor, counts[each.anchor]), now)
            counts[each.anchor] += 1
    if dry_run:
        return [_proposal(each, None, index in fresh) for index, each in enumerate(distinct)]
    statements = list(fresh.values())
    results = [
        fact
        for start in range(0, len(statements), LARGEST_BATCH)
        for fact in facts.remember_many(statements[start : start + LARGEST_BATCH])
    ]
    new = dict(zip(fresh, results, strict=True))
    noise = {index for index, fact in new.items() if not fact.id}
    return [_proposal(each, new.get(i), i in new) for i, each in enumerate(distinct) if i not in noise]


def _said_again(found: Sequence[LocatedFinding], stored: Sequence[Fact]) -> list[LocatedFinding]:
    """An undated line whose fact has ended is news again, unless its transcript is being read once more."""
    holders = {id: fact for fact in stored for id in fact.statements}
    ended = {_gist(fact.text): fact for fact in stored if fact.state in ("historical", "superseded")}
    captured = {each.anchor for each in found if _id(each.anchor, 0) in holders}
    places = {_gist(each.finding.text): at for at, each in enumerate(found)}
    renewed = list(found)
    for at, each in enumerate(found):
        old = ended.get(_gist(each.finding.text))
        if old is None or each.finding.line.at is not None:
            continue
        successor = holders.get(old.superseded_by or "")
        ended_at = places.get(_gist(successor.text)) if successor else None
        if captured <= {each.anchor} if ended_at is None else ended_at < at:
            renewed[at] = each._replace(anchor=digest(each.anchor, old.id))
    return renewed


def _was_captured(facts: FactWriter, found: LocatedFinding, said_at: Mapping[str, datetime]) -> bool:
    id, undated_id, at = _id(found.anchor, 0), _id(found.undated_anchor, 0), found.finding.line.at
    if id in said_at or _exists(facts, id):
        return True
    if at is None:
        return False
    # An undated line has the time of its capture. The same words from after that were said again.
    return at <= said_at[undated_id] if undated_id in said_at else _exists(facts, undated_id)


def _exists(facts: FactWriter, id: str) -> bool:
    """Also if only as a tombstone: what was forgotten must not come back."""
    try:
        facts.why(id)
    except NotFoundError:
        return False
    return True


def _anchor(line: Line, before: Line | None) -> str:
    # "Yes, do that" is another line in each place where it is said.
    context = before.text if before and len(line.text) < _SELF_CONTAINED else ""
    return digest(line.speaker, _gist(line.text), _gist(context), line.at and int(line.at.timestamp()))


def _id(anchor: str, ordinal: int) -> str:
    return f"F-{digest(anchor, ordinal)}"


def _gist(text: str) -> str:
    return " ".join(filter(None, (word.strip(".,;:!") for word in fold(text).split())))


def _statement(found: LocatedFinding, id: str, now: datetime) -> dict[str, Any]:
    finding, line = found.finding, found.finding.line
    return {
        "id": id,
        "text": finding.text,
        "key": finding.key,
        "value": finding.value,
        "kind": "decision" if finding.is_decision else None,
        "basis": "inference" if line.speaker == ASSISTANT else "claim",
        # The speaker, and not the place: one person saying a thing twice is not two sources.
        "source": f"chat: {line.speaker}",
        "session": found.conversation,
        "agent": f"capture: {finding.extractor}",
        "at": line.at if line.at and line.at <= now else None,
        "tags": ["captured", f"{line.place}: {shorten(finding.quote, _LONGEST_QUOTE)}"],
    }


def _proposal(found: LocatedFinding, fact: Fact | None, new: bool) -> Proposal:
    finding, line = found.finding, found.finding.line
    return Proposal(
        id=fact.id if fact else None,
        state=fact.state if fact else None,
        text=finding.text,
        kind="decision" if finding.is_decision else "fact",
        key=finding.key,
        value=finding.value,
        conversation=found.conversation,
        message=line.message,
        line=line.number,
        speaker=line.speaker,
        quote=finding.quote,
        extractor=finding.extractor,
        new=new,
    )
