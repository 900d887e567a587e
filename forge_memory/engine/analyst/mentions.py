"""Find what a question names: runs, tasks, ids and times. Only what the asker may see is found."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from dream.text.words import STOP_WORDS, vocabulary
from forge_memory.core.spans_of_time import NUMBER, NUMBERS, Span, number_in, spans_in
from forge_memory.engine.analyst.tidying import asking_part, without_typos
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.listings import ids, runs

_RECENT_RUNS = 500
_ASKING_WORDS = vocabulary("run task last latest first new report test today memory night")
_TOKEN = re.compile(r"""[^\s"'`‘’“”,;?!()]*[^\s"'`‘’“”,;?!().:]""")
_OUR_ID = re.compile(r"(?:[A-Z]|ERR)-(?:\d[\w-]*|[0-9a-f]{6,})")
_RUN = r"(?:nightly )?(?:run|session|job|batch|execution|nightly)"
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_LAST_FEW = re.compile(rf"\b(?:the )?(?:last|latest|past|most recent) {NUMBER} {_RUN}e?s\b", re.I)
_FEW_LAST = re.compile(rf"\b(?:the )?{NUMBER} (?:last|latest|newest|most recent) {_RUN}e?s\b", re.I)
_NEWEST = re.compile(rf"\b(?:the |our |my )?(?:last|latest|newest|current|most recent) {_RUN}\b", re.I)
_OTHER_RUN = re.compile(rf"(\b{_RUN}\b.*\b(?:{'|'.join(_ORDINALS)}|last|latest|newest)) one\b", re.I)
_PREVIOUS = re.compile(
    rf"\b(?:the )?(?:(?:previous|prior|preceding) (?:{_RUN}|night|one)"
    rf"|(?:{_RUN}|night|one) before(?: (?:it|that)\b)?(?! last))\b",
    re.I,
)
_NTH = re.compile(rf"\b(?:the )?(?:very )?(?P<nth>{'|'.join(_ORDINALS)}) (?:{_RUN}|night)\b", re.I)
_DIGITS = rf"(?:\d{{1,6}}|{'|'.join(word for word in NUMBERS if len(word) > 2)})"
_NUMBERED = re.compile(
    rf"\b(?P<name>[a-z]+?)s?[ #_-]+(?P<one>{_DIGITS})"
    rf"(?:(?:,| and| to| with| vs\.?| versus| through| than) (?P<two>{_DIGITS}))?(?![\w-])",
    re.I,
)


@dataclass
class Mentions:
    text: str
    """The question without its times, and with plain words for the rest."""
    runs: list[str] = field(default_factory=list)
    """Oldest first. One that does not exist comes last, so that its call can say so."""
    items: list[str] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    names_the_previous: bool = False

    def __bool__(self) -> bool:
        return bool(self.runs or self.items or self.ids or self.spans)


def mentions_in(connection: Connection, question: str, now: datetime) -> Mentions:
    found = Mentions(question)
    recent, total = runs.page(connection, limit=_RECENT_RUNS)
    _take_ids(connection, found, recent)
    found.text = without_typos(found.text)
    said, asked = (spans_in(text, now) for text in (found.text, asking_part(found.text)))
    found.spans = asked or said
    for span in said:
        with_its_lead = rf"(?:\b(?:in|on|over|during|for|from|of) )?{re.escape(span.words)}(?:['’]s)?"
        found.text = re.sub(with_its_lead, "", found.text, count=1)
    _take_described_runs(found, [run.id for run in reversed(recent)], is_all=total == len(recent))
    if found.runs:
        known = [run.id for run in reversed(runs.page(connection, ids=found.runs, limit=_RECENT_RUNS)[0])]
        found.runs = list(dict.fromkeys([*known, *found.runs]))
    found.text = re.sub(r"\b(?:the )?(run|task) the \1\b|\bthe (run|task) \2\b", r"the \1\2", found.text)
    return found


def _take_ids(connection: Connection, found: Mentions, recent: Sequence[Any]) -> None:
    tokens = _TOKEN.findall(found.text)
    kinds: dict[str, str] = {}
    for row in ids.named(connection, [form for token in tokens for form in (token, token.lower())]):
        kinds.setdefault(row.id, row.kind)

    def replaced(match: re.Match[str]) -> str:
        token = match[0] if match[0] in kinds else match[0].lower()
        introduced = re.search(r"\b(run|task|item) +\W?$", found.text[: match.start()], re.I)
        # An id that is also a word or a number is meant only where the question says so.
        is_plain = token.isdecimal() or token.lower() in STOP_WORDS or token.lower() in _ASKING_WORDS
        kind = kinds.get(token) if introduced or not is_plain else None
        if kind is None and len(starts := list(_begun_by(token, recent))) == 1:
            token, kind = starts[0], "run"
        if kind == "run":
            found.runs.append(token)
            return "the run"
        if kind == "item":
            found.items.append(token)
            return "the task"
        if kind or _OUR_ID.fullmatch(match[0]):
            found.ids.append(token if kind else match[0])
            return "this id"
        return match[0]

    found.text = _TOKEN.sub(replaced, found.text)


def _begun_by(token: str, recent: Sequence[Any]) -> Iterator[str]:
    if re.fullmatch(r"(?=.*\d)(?=.*[a-f])[0-9a-f-]{7,}", token):
        yield from (run.id for run in recent if run.id.removeprefix("run-").startswith(token))


def _take_described_runs(found: Mentions, known: Sequence[str], *, is_all: bool) -> None:
    """Such as "the last two runs", or "night 7" for `night-7`. `known` are oldest first."""

    def take(pattern: re.Pattern[str], meant: Any) -> None:
        def replaced(match: re.Match[str]) -> str:
            found.runs += (named := meant(match))
            return "the runs" if len(named) > 2 else " and ".join(["the run"] * len(named)) or match[0]

        found.text = pattern.sub(replaced, found.text)

    found.text = _OTHER_RUN.sub(r"\1 run", found.text)
    for pattern in (_LAST_FEW, _FEW_LAST):
        take(pattern, lambda match: known[-max(number_in(match), 1) :])
    take(_NUMBERED, lambda match: _numbered(match, known))
    take(_NEWEST, lambda _: known[-1:])
    if is_all:
        take(_NTH, lambda match: known[_ORDINALS.index(match["nth"].lower()) :][:1])
    found.text, count = _PREVIOUS.subn("the run", found.text)
    found.names_the_previous = bool(count)
    if count and not (found.runs or found.spans):
        found.runs += known[-2:-1]


def _numbered(match: re.Match[str], known: Sequence[str]) -> list[str]:
    series = {id: parts for id in known if (parts := re.fullmatch(r"([^\W\d_]+[\W_]?)(\d{1,6})", id))}
    name = match["name"].lower()
    alike = {id: parts for id, parts in series.items() if parts[1].lower().strip(" #_-") == name}
    if not (alike := alike or (series if name == "run" else {})):
        return []
    by_number = {int(parts[2]): id for id, parts in alike.items()}
    prefix = list(alike.values())[-1][1]
    numbers = (NUMBERS.get(each.lower()) or int(each) for each in (match["one"], match["two"]) if each)
    return [by_number.get(number, f"{prefix}{number}") for number in numbers]
