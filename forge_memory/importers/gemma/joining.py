"""Join the databases with the logs: first the runs, then the attempts of each, then its lessons."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

from dream.model import CUT
from forge_memory.core.errors import InvalidInputError
from forge_memory.importers import spellings
from forge_memory.importers.gemma import evidence
from forge_memory.importers.gemma.databases import SqliteRow, StoredRun
from forge_memory.importers.gemma.evidence import Try
from forge_memory.importers.gemma.logs import RunHeading

PAIRING_LIMIT = timedelta(seconds=5)
_REFLECTION_COLUMN = 500


def pair(headings: Iterable[RunHeading], starts: Mapping[str, datetime]) -> dict[str, str]:
    """The database's run for each logged run that has one. It starts just after its log does."""
    candidates: list[tuple[int, timedelta, str, str]] = []
    for heading in headings:
        if heading.database_run and heading.database_run in starts:
            candidates.append((-1, timedelta(0), heading.key, heading.database_run))
        elif heading.started_at and not heading.database_run:
            gaps = ((id, start - heading.started_at) for id, start in starts.items())
            candidates += [
                (gap < timedelta(0), abs(gap), heading.key, id)
                for id, gap in gaps
                if abs(gap) <= PAIRING_LIMIT
            ]
    pairs: dict[str, str] = {}
    taken = set()
    for _, _, key, id in sorted(candidates):
        if key not in pairs and id not in taken:
            pairs[key] = id
            taken.add(id)
    return pairs


def join(logged: list[Try], stored: StoredRun, started_at: datetime) -> tuple[list[Try], list[SqliteRow]]:
    """The run's attempts, each with its lessons, and the lessons that belong to no known attempt."""
    by_rule: dict[str, list[Try]] = defaultdict(list)
    for each in logged:
        by_rule[each.rule or ""].append(each)
    rows: dict[str, list[SqliteRow]] = defaultdict(list)
    for row in stored.of("attempts"):
        if row.rule:
            rows[row.rule].append(row)
    items = {row.rule: row for row in stored.of("work_items") if row.rule}
    clock = started_at
    for rule in {**items, **rows}:
        # Rows are written when their rule ends, and a work item has only its duration.
        ends = [row.at for row in rows[rule] if row.at]
        clock = max(ends) if ends else clock + _duration(items.get(rule))
        _add_rows(by_rule[rule], rule, rows[rule], items.get(rule), clock)
    homeless = [row for row in stored.of("lessons") if not _place(row, by_rule.get(row.rule or "", []))]
    for tries in by_rule.values():
        for failure, win in itertools.pairwise(tries):
            if win.passed and not failure.passed:
                evidence.hand_lesson_to_win(failure, win)
    return sorted((each for tries in by_rule.values() for each in tries), key=lambda each: each.at), homeless


def _duration(item: SqliteRow | None) -> timedelta:
    try:
        seconds = spellings.number(item.values.get("wall_time_s"), "wall_time_s") if item else None
    except InvalidInputError:
        seconds = None
    return timedelta(seconds=min(max(seconds or 0, 0.001), 86_400))


def _add_rows(
    tries: list[Try], rule: str, rows: list[SqliteRow], item: SqliteRow | None, ended: datetime
) -> None:
    """Complete the logged attempts from their rows, and add those that only the database knows."""
    unmatched = list(tries)

    def add(number: int, passed: bool, summary: str = "") -> Try:
        after = tries[-1].at + timedelta(microseconds=1) if tries else ended
        tries.append(Try(rule=rule, number=number, at=max(ended, after), logged=False))
        judge(tries[-1], passed, summary)
        return tries[-1]

    def judge(attempt: Try, passed: bool, summary: str = "") -> None:
        attempt.judgements.append(evidence.judge(rule, passed, {}, None))
        attempt.output = evidence.output_of(passed, {"summary": summary})

    for row in rows:
        number, passed = int(row.text("attempt_num")), spellings.is_true(row.values.get("eval_passed"))
        attempt = next((each for each in unmatched if each.number == number), None)
        unmatched = [each for each in unmatched if each is not attempt]
        attempt = attempt or add(number, passed, row.text("failure_mode"))
        if not attempt.judgements:
            judge(attempt, passed, row.text("failure_mode"))
        attempt.lesson = _best_lesson(attempt.lesson, row)
    won = item is not None and item.text("outcome").strip().lower() in evidence.WON
    if won and tries and not tries[-1].judgements:
        judge(tries[-1], True)
    elif won and not any(judgement.passed for each in tries for judgement in each.judgements):
        add(tries[-1].number + 1 if tries else 1, True)
    elif item is not None and not tries and item.text("outcome").strip().lower() == "escalated":
        add(1, False)


def _best_lesson(logged: str, row: SqliteRow) -> str:
    """Without a DISTILLED line the row's lesson is only a lower-cased fragment of the reflection."""
    written = row.text("reflection")
    tagged = logged or evidence.lesson_in(written, _REFLECTION_COLUMN)
    own = evidence.tidy(row.text("lesson"))
    if own and own != own.lower() and not tagged.startswith(own):
        return f"{own} {CUT}" if len(row.text("lesson")) == evidence.SHORT_FIELD else own
    return tagged or own or evidence.marked_if_cut(written, _REFLECTION_COLUMN)


def _place(row: SqliteRow, tries: list[Try]) -> bool:
    """Put a lesson, which is uncut, on the attempt that it came from."""
    text = evidence.tidy(row.text("lesson"))
    for each in tries:
        known = each.lesson.removesuffix(CUT).strip()
        if known and text.startswith(known):
            each.lesson = text
            return True
        if known.startswith(text):
            return True
    if tries:
        tries[-1].remarks.append(text)
    return bool(tries)
