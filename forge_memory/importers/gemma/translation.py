"""Turn what gemma-forge kept into attempts, bans, notes and events."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

from dream import model
from dream.lessons.rulings import stated_id
from dream.memos import memoized
from dream.text.reflections import advice_id
from forge_memory.core import inputs, nested_inputs
from forge_memory.core.errors import InvalidInputError
from forge_memory.importers import spellings
from forge_memory.importers.drafts import Draft
from forge_memory.importers.gemma import evidence, joining
from forge_memory.importers.gemma.databases import SqliteRow, StoredRun
from forge_memory.importers.gemma.evidence import Try
from forge_memory.importers.gemma.logs import LoggedRun, RunHeading
from forge_memory.importers.gemma.source import MigrationSource
from forge_memory.postgres.episodes import AttemptRow, Verdict
from forge_memory.postgres.events import BanRow, EventRow

LOGGED, UNLOGGED = "A-log-", "A-db-"
SET_ASIDE = "set_aside"


@dataclass(frozen=True, kw_only=True)
class RunFacts:
    name: str
    started_at: datetime
    ended_at: datetime | None
    target: str | None
    labels: dict[str, str]


@dataclass(kw_only=True)
class Translated:
    items: dict[str, model.Item] = field(default_factory=dict)
    drafts: list[Draft] = field(default_factory=list)
    bans: list[BanRow] = field(default_factory=list)
    notes: list[model.Ruling] = field(default_factory=list)
    attempt_ids: dict[tuple[str | None, int, datetime], str] = field(default_factory=dict)

    def owner(self, about: Try | str | None) -> dict[str, Any]:
        rule = about.rule if isinstance(about, Try) else about
        attempt = self.attempt_ids.get((rule, about.number, about.at)) if isinstance(about, Try) else None
        return {"item": self.items[rule].key if rule in self.items else None, "attempt": attempt}


def facts_of(
    database_run: str | None, started_at: datetime, stored: StoredRun, log: RunHeading | None
) -> RunFacts:
    labels = {"harness": evidence.HARNESS, "database_run": database_run}
    ended_at, target = log.ended_at if log else None, None
    for row in stored.of("runs"):
        labels["skill"] = row.text("skill")
        target = target_of(row.values.get("config"))
        try:
            ended_at = spellings.moment(row.values.get("ended_at"), "ended_at") or ended_at
        except InvalidInputError:
            continue
    if log:
        labels |= {"log_run": log.name, "log_digest": log.key}
    return RunFacts(
        name=database_run or (log.name if log else ""),
        started_at=started_at,
        ended_at=ended_at,
        target=target,
        labels=inputs.key_values(labels, "labels"),
    )


def target_of(config: object) -> str | None:
    machine = config.get("vm") if isinstance(config, Mapping) else None
    return evidence.rule_id(machine.get("ip")) if isinstance(machine, Mapping) else None


def translate(
    source: MigrationSource,
    run: str | None,
    facts: RunFacts,
    environment: str,
    stored: StoredRun,
    log: LoggedRun | None,
) -> Translated:
    tries, homeless = joining.join(log.tries if log else [], stored, facts.started_at)
    rules = {*(log.rules if log else ()), *(row.rule for row in stored.rows if row.rule)}
    result = Translated(items={rule: source.item(rule) for rule in sorted(rules)})
    seen: Counter[tuple[str | None, int]] = Counter()
    for each in tries:
        seen[each.rule, each.number] += 1
        # An attempt that was cut short gets another id than the same one in a log that has since grown.
        which = [each.rule, each.number, seen[each.rule, each.number], bool(each.judgements)]
        if each.logged and log:
            id = LOGGED + model.digest(log.heading.key, which)
        else:
            id = UNLOGGED + model.digest(facts.labels["database_run"], which)
        result.attempt_ids[each.rule, each.number, each.at] = id
        item = result.items[each.rule or ""]
        shown = [
            advice_id(inputs.text(source.tips[t], "A tip"), None) for t in each.tips_shown if t in source.tips
        ]
        result.drafts.append(_draft(each, id, run or "", item, environment, facts.target, shown))
        result.bans += [ban_row(item, id, environment, pattern, at) for pattern, at in each.bans]
    for row in homeless:
        about = result.items.get(row.rule or "")
        result.notes.append(ruling_of(row.text("lesson"), about, environment, row.at or facts.started_at))
    return result


def _draft(
    attempt: Try,
    id: str,
    run: str,
    item: model.Item,
    environment: str,
    target: str | None,
    shown: Sequence[str],
) -> Draft:
    actions, output = nested_inputs.actions(attempt.actions), inputs.output(attempt.output)
    texts = (inputs.text(text, "A lesson") for text in (attempt.lesson, *attempt.remarks))
    return Draft(
        attempt=AttemptRow(
            id=id,
            run=run,
            item=item,
            environment=environment,
            target=target,
            actions=actions,
            output=output,
            at=attempt.at,
            shown=[*dict.fromkeys(shown)],
            fingerprint=model.digest(item.key, environment, output, [*map(asdict, actions)]),
        ),
        verdicts=[
            Verdict(id=f"V-{model.digest(id, number)}", passed=each.passed, verified=each.verified)
            for number, each in enumerate(attempt.judgements)
        ],
        reflections=[text for text in texts if text.strip()],
        judged_at=attempt.judged_at,
    )


def ban_row(item: model.Item, attempt: str | None, environment: str, pattern: str, at: datetime) -> BanRow:
    action = inputs.text(pattern, "A ban")
    id = f"B-{model.digest(item.key, attempt, action)}"
    return BanRow(id=id, item=item.key, attempt=attempt, environment=environment, action=action, at=at)


def ruling_of(lesson: str, item: model.Item | None, environment: str, at: datetime) -> model.Ruling:
    text, key = inputs.text(evidence.tidy(lesson), "A lesson"), item.key if item else None
    return model.Ruling(
        id=f"N-{model.digest('imported', text, key, environment)}",
        kind="imported",
        lesson=stated_id(text, ()),
        text=text,
        environment=environment,
        item=key,
        at=at,
    )


def row_event(row: SqliteRow, run: str | None, owner: Mapping[str, Any]) -> EventRow:
    return EventRow(
        id=f"E-{row.id}",
        run=run,
        kind=f"store_{row.table}",
        data=cleaned(row.values),
        origin=cleaned({"file": row.file, "rowid": row.number}),
        at=row.at,
        **owner,
    )


def set_aside(id: str, run: str | None, origin: Mapping[str, Any], reason: str, content: object) -> EventRow:
    text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
    data = {"reason": inputs.storable(reason), "text": inputs.text(text, "A row", inputs.LONGEST_ACTION)}
    return EventRow(id=f"X-{id}", run=run, kind=SET_ASIDE, data=data, origin=cleaned(origin), at=None)


def cleaned(value: Any) -> Any:
    """Masked and fit for jsonb. Every `graph_state` repeats the same nodes, so those are cached."""
    nodes = value.get("nodes") if isinstance(value, Mapping) else None
    if not isinstance(nodes, list):
        return nested_inputs.data(value, "An event")
    rest = nested_inputs.data({**value, "nodes": None}, "An event")
    return rest | {"nodes": [_cleaned_node(tuple(n.items())) if _is_flat(n) else cleaned(n) for n in nodes]}


def _is_flat(node: object) -> bool:
    return isinstance(node, dict) and not {dict, list, bool} & set(map(type, node.values()))


@memoized(4096)
def _cleaned_node(fields: tuple[tuple[str, Any], ...]) -> Any:
    return nested_inputs.data(dict(fields), "An event")
