"""A drop-in for gemma-forge's memory store."""

import contextlib
import json
import statistics
import uuid
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from dream import model
from forge_memory.client.memory import Memory
from forge_memory.client.runs import Item
from forge_memory.core import inputs, nested_inputs
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.records import AttemptRecord, Packet
from forge_memory.core.settings import Settings
from forge_memory.engine.opening import open_skill
from forge_memory.engine.requests.runs import item_of
from forge_memory.importers import spellings
from forge_memory.importers.gemma import evidence, standing, translation
from forge_memory.importers.gemma.evidence import words
from forge_memory.postgres import episodes, events, gemma_store, imports
from forge_memory.postgres.connections import Connection

__all__ = ["CategoryStats", "ForgeMemoryStore", "StoredAttempt", "StoredLesson"]

_FIRST_WEIGHT, _BOOST, _DECAY = 0.5, 0.1, 0.05
_MOST_BANS = 200
_AWAITED = "The verdict was deferred: "


@dataclass(frozen=True, kw_only=True)
class StoredLesson:
    id: int
    category: str
    lesson: str
    source_run_id: str
    source_item_id: str
    success_count: int
    failure_count: int
    weight: float
    confidence: float | None
    """From -1 to 1, by what came of following it. None until a dream has judged it."""
    composite_score: float


@dataclass(frozen=True, kw_only=True)
class StoredAttempt:
    run_id: str
    item_id: str
    attempt_num: int
    approach: str
    eval_passed: bool
    failure_mode: str
    reflection: str
    lesson: str
    banned_pattern: str
    wall_time_s: float


@dataclass(frozen=True, kw_only=True)
class CategoryStats:
    category: str
    total_items: int
    completed: int
    escalated: int
    success_rate: float
    avg_attempts: float
    avg_wall_time_s: float
    total_runs_seen: int


class ForgeMemoryStore:
    """gemma-forge's store, plus `recall` and `record`. `store.memory` is the ordinary client.

    Args:
        skill, environment: The skill to open, and the target's properties.
        pool: Ignored, as Forge Memory has its own connections.
        mirror: gemma-forge's own `PostgresMemoryStore`. It is given each run, outcome and lesson too, since
            the harness's tips and dream pass read those from its tables.
    """

    def __init__(
        self,
        skill: str = "stig",
        *,
        environment: Mapping[str, str] | None = None,
        pool: object = None,
        mirror: Any = None,
    ) -> None:
        self.memory, self._mirror = Memory(skill), mirror
        self._database = open_skill(skill, Settings.from_environment(), for_runs=True).database
        self._facts = inputs.key_values(environment)
        self._environment = model.environment_of(self._facts)
        self._loaded: dict[int, tuple[str, str]] = {}

    # The two calls to add to the harness.

    def recall(
        self, run_id: str, item_id: str, title: str = "", category: str = "", *, error: str | None = None
    ) -> Packet:
        """Ask what worked on this STIG rule and similar ones.

        Args:
            run_id, item_id, title, category: The run and the rule.
            error: The last error, to get its way out.

        Returns:
            A packet, whose `text` goes into the worker's prompt.

        Raises:
            InvalidInputError: An id is empty or too long.
        """
        return self._item(run_id, item_id, title, category).recall(error=error)

    def record(
        self,
        run_id: str,
        item_id: str,
        attempt_num: int,
        script: str | Mapping[str, Any] | None,
        evaluation: Mapping[str, Any],
        result: str = "",
    ) -> None:
        """Store an attempt, or give the verdict that it was waiting for.

        An attempt that `needs_reboot` has no verdict until `end_run`, or until it is recorded again with one.

        Args:
            run_id, item_id, attempt_num: Which attempt it is.
            script: The whole script, or the worker's call as a mapping with `tool` and `args`.
            result: What the tool returned.
            evaluation: The data of its `evaluation` or `post_deferred_evaluation` event.

        Raises:
            ConflictError: That attempt is stored with other content.
        """
        passed = inputs.flag(evaluation.get("passed"), "The evaluation's passed")
        if passed is None:
            raise InvalidInputError('The evaluation has no "passed". Give the data of the evaluation event.')
        id, waits = _attempt_id(run_id, item_id, attempt_num), evidence.is_deferred(evaluation)
        known = self._attempts(run_id, item_id).get(id)
        if known and not waits and ("deferred_reason" in evaluation or known.output.startswith(_AWAITED)):
            self._settle(known, passed, words(evaluation.get("outcome_reason")))
            return
        applied, said = evidence.result_of(str(result))
        self._item(run_id, item_id).record(
            [_action(script) | {"ok": applied, "output": said}] if script else [],
            None if waits else passed,
            output=_AWAITED + words(evaluation.get("summary"))
            if waits
            else evidence.output_of(passed, evaluation),
            verified=waits or evidence.judge(item_id, passed, evaluation, applied).verified,
            id=id,
        )

    # gemma-forge's interface: writing.

    def initialize(self) -> None:
        """The skill was opened, and created if need be, by the constructor."""
        if self._mirror:
            self._mirror.initialize()

    def close(self) -> None:
        self.memory.close()
        if self._mirror:
            self._mirror.close()

    def start_run(self, skill_name: str, config: Mapping[str, Any]) -> str:
        labels = {"harness": evidence.HARNESS, "skill": skill_name}
        id: str = self._mirror.start_run(skill_name, config) if self._mirror else str(uuid.uuid4())[:12]
        self.memory.run(self._facts, id=id, target=translation.target_of(config), labels=labels)
        self._keep("runs", id, None, {"id": id, "skill": skill_name, "config": config}, "start")
        return id

    def end_run(self, run_id: str, summary: Mapping[str, Any]) -> None:
        """Also gives the deferred verdicts that the summary holds, and dreams, without the graph."""
        for rule, passed in evidence.deferred_rules(summary):
            self._close_deferred(run_id, rule, passed)
        self.memory.run(id=run_id).close()
        self._keep("runs", run_id, None, {"id": run_id, "summary": summary}, "end")
        if self._mirror:
            # A rule that failed after its reboot is listed with an object that the mirror could not store.
            self._mirror.end_run(run_id, json.loads(json.dumps(summary, default=str)))
        self.memory.dream(graph=False)

    def save_item_outcome(
        self,
        run_id: str,
        item_id: str,
        title: str,
        category: str,
        outcome: str,
        attempts: int,
        wall_time_s: float,
    ) -> None:
        if self._mirror:
            self._mirror.save_item_outcome(run_id, item_id, title, category, outcome, attempts, wall_time_s)
        item = self._item(run_id, item_id, title, category)
        row = {"run_id": run_id, "item_id": item_id, "title": title, "category": category, "outcome": outcome}
        row_in_full = row | {"attempts": attempts, "wall_time_s": wall_time_s}
        self._keep("work_items", run_id, item_of(item_id, title=title, category=category), row_in_full)
        known, won = self._attempts(run_id, item_id), outcome in evidence.WON
        id = _attempt_id(run_id, item_id, max(attempts, 1))
        verified = evidence.judge(item_id, won, {}, None).verified
        is_first_pass = won and not any(each.passed for each in known.values())
        if is_first_pass and id in known:
            self.memory.attempt(id).verdict(True, verified=verified)
        elif is_first_pass or (outcome == "escalated" and not known):
            item.record([], won, output=evidence.output_of(won, {}), verified=verified, id=id)

    def save_attempt(
        self,
        run_id: str,
        item_id: str,
        attempt_num: int,
        approach: str,
        eval_passed: bool,
        failure_mode: str,
        reflection: str,
        lesson: str,
        banned_pattern: str,
        wall_time_s: float,
    ) -> None:
        row = StoredAttempt(
            run_id=run_id,
            item_id=item_id,
            attempt_num=attempt_num,
            approach=approach,
            eval_passed=bool(eval_passed),
            failure_mode=failure_mode,
            reflection=reflection,
            lesson=lesson,
            banned_pattern=banned_pattern,
            wall_time_s=wall_time_s,
        )
        if item_id == evidence.BAN_ITEM:
            self._keep("attempts", run_id, None, vars(row), banned_pattern)
            return
        id, item = self._learn_from(row), item_of(item_id)
        self._keep("attempts", run_id, item, vars(row), attempt_num, attempt=id)
        if ban := evidence.ban_of(words(banned_pattern)):
            with self._database.transaction() as connection:
                events.add_bans(connection, [translation.ban_row(item, id, self._environment, ban, _now())])

    def save_lesson(self, category: str, lesson: str, run_id: str, item_id: str) -> None:
        """Saving a text again raises its weight, as it always did."""
        text, category = inputs.text(lesson, "lesson"), inputs.text(category, "category")
        if not evidence.tidy(text):
            return
        if self._mirror:
            self._mirror.save_lesson(category, text, run_id, item_id)
        item, known = item_of(item_id), list(self._attempts(run_id, item_id).values())
        self._item(run_id, item_id)
        if known and not any(evidence.tidy(text) in each.reflections for each in known):
            self.memory.attempt(max(known, key=lambda each: each.at).id).reflect(evidence.tidy(text))
        with self._database.transaction() as connection:
            episodes.put_item(connection, item)
            if not known:
                episodes.add_ruling(connection, translation.ruling_of(text, item, self._environment, _now()))
            if not _reweigh(connection, category, text, success=True):
                row = {
                    "category": category,
                    "lesson": text,
                    "source_run_id": run_id,
                    "source_item_id": item_id,
                }
                _put_lesson(connection, row | {"weight": _FIRST_WEIGHT}, run_id, item.key, _now())

    def update_lesson_weight(self, lesson_id: int, success: bool) -> None:
        """Moves the old weight only. Forge Memory's own credit goes by what was followed."""
        if lesson_id not in self._loaded:
            self._lessons(None)
        if lesson_id in self._loaded:
            with self._database.transaction() as connection:
                _reweigh(connection, *self._loaded[lesson_id], success=success)

    # gemma-forge's interface: reading.

    def load_lessons(self, category: str, min_weight: float = 0.0, limit: int = 10) -> list[StoredLesson]:
        """By weight times pass rate, without those from an incident, or retired or superseded."""
        return [each for each in self._lessons(category) if each.weight >= min_weight][:limit]

    def load_all_lessons(self, min_weight: float = 0.2, limit: int = 30) -> list[StoredLesson]:
        return [each for each in self._lessons(None) if each.weight >= min_weight][:limit]

    def load_global_bans(self) -> list[str]:
        """Up to 200, newest first."""
        with self._database.transaction() as connection:
            return gemma_store.bans(connection, _MOST_BANS)

    def query_prior_attempts(self, item_id: str, limit: int = 10) -> list[StoredAttempt]:
        with self._database.transaction() as connection:
            rows = gemma_store.attempts(connection, item_of(item_id).key, limit)
        return [_stored_attempt(row) for row in rows]

    def get_category_stats(self) -> list[CategoryStats]:
        by_category: dict[str, list[dict[str, Any]]] = defaultdict(list)
        with self._database.transaction() as connection:
            for row in gemma_store.work_items(connection):
                by_category[words(row.get("category"))].append(row)
        found = (_stats(category, rows) for category, rows in by_category.items())
        return sorted(found, key=lambda each: (-each.success_rate, each.category))

    def get_run_count(self) -> int:
        with self._database.transaction() as connection:
            return gemma_store.run_count(connection, evidence.HARNESS)

    def summary(self) -> str:
        items = sum(each.total_items for each in self.get_category_stats())
        return (
            f"Forge Memory, skill {self.memory.skill}: {self.get_run_count()} runs, {items} items, "
            f"{len(self._lessons(None))} lessons, {len(self.load_global_bans())} bans"
        )

    def _item(self, run_id: str, item_id: str, title: str = "", category: str = "") -> Item:
        run = self.memory.run(id=run_id, labels={"harness": evidence.HARNESS})
        return run.item(item_id, title, category=category, environment=self._facts)

    def _attempts(self, run_id: str, item_id: str) -> dict[str, AttemptRecord]:
        return {each.id: each for each in self.memory.attempts(item=item_id, run=run_id)}

    def _settle(self, attempt: AttemptRecord, passed: bool, reason: str) -> None:
        if attempt.passed != passed:
            verified = evidence.judge_deferred(attempt.item, passed, reason).verified
            self.memory.attempt(attempt.id).verdict(passed, verified=verified)

    def _close_deferred(self, run_id: str, rule: Mapping[str, Any], passed: bool) -> None:
        """The harness reports these rules to its store in the run's summary alone."""
        item_id, number = words(rule.get("rule_id")), int(_number(rule, "attempt", 1))
        reason = words(rule.get("outcome_reason") or rule.get("reason"))
        evaluation = {"passed": passed, "deferred_reason": rule["deferred_reason"], "outcome_reason": reason}
        self.record(run_id, item_id, number, None, evaluation)
        title, category = words(rule.get("title")), words(rule.get("category"))
        self.save_item_outcome(
            run_id, item_id, title, category, "completed" if passed else "escalated", number, 0.0
        )

    def _learn_from(self, row: StoredAttempt) -> str:
        """Record the attempt unless it was handed over, and give it its lesson. Returns its id."""
        id = _attempt_id(row.run_id, row.item_id, row.attempt_num)
        known = self._attempts(row.run_id, row.item_id)
        if id not in known:
            # The rule's outcome is saved before the attempts that led to it.
            ended = max((each.at for each in known.values()), default=None)
            self._item(row.run_id, row.item_id).record(
                [],
                row.eval_passed,
                output=evidence.output_of(row.eval_passed, {"summary": row.failure_mode}),
                at=ended and ended - timedelta(seconds=1) / (max(row.attempt_num, 0) + 1),
                id=id,
            )
        text = evidence.tidy(words(row.lesson)) or evidence.lesson_in(words(row.reflection), 0)
        if text and not any(each.passed and text in each.reflections for each in known.values()):
            self.memory.attempt(id).reflect(text)
        return id

    def _keep(
        self,
        table: str,
        run_id: str,
        item: model.Item | None,
        row: Mapping[str, Any],
        which: object = None,
        attempt: str | None = None,
    ) -> None:
        self.memory.run(id=run_id, labels={"harness": evidence.HARNESS})
        with self._database.transaction() as connection:
            key = episodes.put_item(connection, item)[0].key if item else None
            event = events.EventRow(
                id=f"E-{model.digest(table, run_id, key, which)}",
                run=run_id,
                item=key,
                attempt=attempt,
                kind=f"store_{table}",
                data=nested_inputs.data(row, "A row"),
                at=_now(),
            )
            gemma_store.put(connection, event)

    def _lessons(self, category: str | None) -> list[StoredLesson]:
        with self._database.transaction() as connection:
            rows = gemma_store.lessons(connection, category and inputs.text(category, "category"))
            texts = [evidence.tidy(words(row.data["lesson"])) for row in rows]
            items = {row.item_key for row in rows if row.item_key}
            rates = standing.pass_rates(connection, texts, items, self._environment)
        found = []
        for row, text in zip(rows, texts, strict=True):
            lesson = _stored_lesson(row.data, rates.get(text))
            self._loaded[lesson.id] = lesson.category, lesson.lesson
            if text not in rates or rates[text] is not None:
                found.append(lesson)
        return sorted(found, key=lambda each: (-each.composite_score, each.id))


def _now() -> datetime:
    return datetime.now(UTC)


def _attempt_id(run_id: str, item_id: str, attempt_num: int) -> str:
    return f"A-{model.digest(run_id, item_id, attempt_num)}"


def _action(given: str | Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        return {"command": given}
    script = evidence.script_in(words(given.get("tool")), given.get("args"))
    return {"command": script} if script else dict(given)


def _reweigh(connection: Connection, category: str, text: str, *, success: bool) -> bool:
    """False if there is no such lesson."""
    imports.take_turn(connection)
    for row in gemma_store.lessons(connection, category, text):
        old = _stored_lesson(row.data, None)
        changed = {
            "weight": min(1.0, old.weight + _BOOST) if success else max(0.0, old.weight - _DECAY),
            "success_count": old.success_count + bool(success),
            "failure_count": old.failure_count + (not success),
        }
        _put_lesson(connection, row.data | changed, row.run_id, row.item_key, row.at)
        return True
    return False


def _put_lesson(
    connection: Connection, row: dict[str, Any], run: str | None, item: str | None, at: datetime | None
) -> None:
    id = f"E-{model.digest('lessons', row['category'], row['lesson'])}"
    gemma_store.put(
        connection, events.EventRow(id=id, run=run, item=item, kind="store_lessons", data=row, at=at)
    )


def _number(row: Mapping[str, Any], column: str, default: float = 0.0) -> float:
    """SQLite let any column hold anything."""
    with contextlib.suppress(InvalidInputError):
        found = spellings.number(row.get(column), column)
        return default if found is None else found
    return default


def _stored_lesson(row: Mapping[str, Any], rate: float | None) -> StoredLesson:
    category, text = words(row["category"]), words(row["lesson"])
    weight = _number(row, "weight", _FIRST_WEIGHT)
    return StoredLesson(
        id=int(model.digest(category, text)[:13], 16),
        category=category,
        lesson=text,
        source_run_id=words(row.get("source_run_id")),
        source_item_id=words(row.get("source_item_id")),
        success_count=int(_number(row, "success_count")),
        failure_count=int(_number(row, "failure_count")),
        weight=weight,
        confidence=None if rate is None else 2 * rate - 1,
        composite_score=weight * (0.5 if rate is None else rate),
    )


def _stored_attempt(row: Mapping[str, Any]) -> StoredAttempt:
    as_text: dict[str, Any] = {field.name: words(row.get(field.name)) for field in fields(StoredAttempt)}
    return replace(
        StoredAttempt(**as_text),
        attempt_num=int(_number(row, "attempt_num")),
        eval_passed=spellings.is_true(row.get("eval_passed")),
        wall_time_s=_number(row, "wall_time_s"),
    )


def _stats(category: str, rows: list[dict[str, Any]]) -> CategoryStats:
    completed = sum(row.get("outcome") in evidence.WON for row in rows)
    return CategoryStats(
        category=category,
        total_items=len(rows),
        completed=completed,
        escalated=sum(row.get("outcome") == "escalated" for row in rows),
        success_rate=completed / len(rows),
        avg_attempts=statistics.fmean(_number(row, "attempts") for row in rows),
        avg_wall_time_s=statistics.fmean(_number(row, "wall_time_s") for row in rows),
        total_runs_seen=len({row.get("run_id") for row in rows}),
    )
