"""The attempts JSONL. Every other format is turned into its records, so all pass the same checks."""

import contextlib
import json
import sqlite3
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from typing import Any

from dream import model
from dream.text.reflections import advice_id
from forge_memory.core import inputs, nested_inputs
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.masking import earlier_masks
from forge_memory.core.names import first_verdict_id
from forge_memory.engine.requests.runs import item_of
from forge_memory.importers import spellings
from forge_memory.importers.drafts import Draft
from forge_memory.postgres.episodes import AttemptRow, Verdict

FIELDS = frozenset(
    {"id", "run", "environment", "target", "item", "title", "description", "category", "user", "at"}
    | {"actions", "output", "passed", "void", "score", "verified", "reflection", "reflections", "shown"}
)
TRANSCRIPT = "transcript_digest"
"""Set by a format, it tells apart attempts that differ only in what is not kept."""
GROWS = "grows_with_log"
"""Set by a format whose ids outlast a log's growing or moving. What is stored under such an id stands."""
AS_BEFORE = "as_read_before"
"""Set by a format: the record as earlier releases read it, which gave it its id."""
SET_BY_FORMATS = frozenset({TRANSCRIPT, GROWS, AS_BEFORE})
DEFAULT_RUN = "imported"


class Occurrences:
    """Counts equal records, on disk: there may be more of them than fit in memory."""

    def __init__(self) -> None:
        self._scratch = sqlite3.connect("")
        self._scratch.execute("CREATE TABLE seen (key TEXT PRIMARY KEY, times INTEGER) WITHOUT ROWID")

    def count(self, key: str) -> int:
        self._scratch.execute(
            "INSERT INTO seen VALUES (?, 1) ON CONFLICT (key) DO UPDATE SET times = times + 1", [key]
        )
        return int(self._scratch.execute("SELECT times FROM seen WHERE key = ?", [key]).fetchone()[0])

    def close(self) -> None:
        self._scratch.close()


def draft_of(
    record: Mapping[str, Any], environment: Mapping[str, str], seen: Occurrences, *, judged_apart: bool
) -> Draft:
    """With no id of its own, a record is known by its content and by how many equal ones came before it.

    Where it is `judged_apart`, its verdict may turn up later, and so is no part of that content.
    """
    if not judged_apart:
        return _with_earlier_id(record, environment, seen, judged_apart)
    before = record.get(AS_BEFORE)
    if before is None or all(before.get(name) == record.get(name) for name in FIELDS):
        draft = _with_earlier_id(record, environment, seen, judged_apart)
        return replace(draft, grows=True) if record.get(GROWS) else draft
    draft = _draft_of(record, environment, lambda key: seen.count(f"now {key}"), judged_apart)
    # What they refused, they did not store.
    with contextlib.suppress(InvalidInputError):
        return replace(draft, as_before=_with_earlier_id(before, environment, seen, judged_apart))
    return draft


def _with_earlier_id(
    record: Mapping[str, Any], environment: Mapping[str, str], seen: Occurrences, judged_apart: bool
) -> Draft:
    draft = _draft_of(record, environment, seen.count, judged_apart)
    if name_in(record, "id") is not None:
        return draft
    # That content is masked, and the first release masked otherwise.
    with earlier_masks():
        earlier = _draft_of(record, environment, lambda key: seen.count(f"earlier {key}"), judged_apart)
    return replace(draft, earlier_id=earlier.attempt.id)


def _draft_of(
    record: Mapping[str, Any], environment: Mapping[str, str], count: Callable[[str], int], judged_apart: bool
) -> Draft:
    if _blank(record.get("item")) is None:
        raise InvalidInputError('The field "item", the id of the task, is missing.')
    names = {name: _prose(record.get(name)) for name in ("title", "description", "category")}
    item = item_of(name_in(record, "item"), user=name_in(record, "user"), **names)
    run, own_facts = name_in(record, "run"), inputs.key_values(_blank(record.get("environment")))
    row = AttemptRow(
        id="",
        run=run or DEFAULT_RUN,
        item=item,
        environment=model.environment_of(own_facts | dict(environment)),
        target=name_in(record, "target"),
        actions=nested_inputs.actions(_actions(record.get("actions"))),
        output=inputs.output(_prose(record.get("output"))),
        at=spellings.moment(record.get("at"), "at"),
        shown=[*dict.fromkeys(advice_id(text, item.user) for text in _texts(record, "shown"))],
        fingerprint="",
    )
    verdict = verdict_of(record, "")
    reflections = [*_texts(record, "reflection"), *_texts(record, "reflections")]
    content = model.digest(
        item.key, row.run, own_facts, row.target, row.output, str(row.at), [*map(asdict, row.actions)]
    )
    id = name_in(record, "id")
    if id is None:
        judged = asdict(verdict) if verdict and not judged_apart else None
        key = model.digest(content, judged, record.get(TRANSCRIPT))
        id = f"A-{model.digest(key, count(key))}"
    return Draft(
        attempt=replace(row, id=id, fingerprint=model.digest(content, row.environment)),
        verdicts=[replace(verdict, id=first_verdict_id(id))] if verdict else [],
        reflections=reflections,
    )


def verdict_of(record: Mapping[str, Any], id: str) -> Verdict | None:
    passed = spellings.boolean(record.get("passed"), "passed")
    void = spellings.boolean(record.get("void"), "void")
    score = inputs.fraction(spellings.number(record.get("score"), "score"), "score")
    if void and passed is not None:
        raise InvalidInputError("A verdict is passed, failed or void, and only one of them.")
    if passed is None and not void:
        if score is not None:
            raise InvalidInputError('A score is part of a verdict. Give "passed" too.')
        return None
    verified = spellings.boolean(record.get("verified"), "verified") is not False
    return Verdict(id=id, passed=passed, score=score, verified=verified)


def _blank(value: Any) -> Any:
    """Tables write a missing value as an empty cell or as NaN."""
    is_blank = not value.strip() if isinstance(value, str) else spellings.is_nothing(value)
    return None if is_blank else value


def name_in(record: Mapping[str, Any], field: str) -> str | None:
    value = record.get(field)
    # A column of integers with a gap in it comes out of pandas as floats.
    name = int(value) if isinstance(value, float) and value.is_integer() else _blank(value)
    return inputs.optional_identifier(name, field)


def _prose(value: Any) -> str | None:
    if isinstance(value, str) or _blank(value) is None:
        return value if isinstance(value, str) else None
    return json.dumps(nested_inputs.data(value, "A field"), ensure_ascii=False)


def _actions(value: Any) -> Any:
    given = [value] if isinstance(value, Mapping) else _blank(value)
    if not isinstance(given, list):
        return [] if given is None else given
    return [
        {**each, **{key: spellings.boolean(each[key], key) for key in ("ok", "read_only") if key in each}}
        if isinstance(each, Mapping)
        else each
        for each in given
    ]


def _texts(record: Mapping[str, Any], field: str) -> list[str]:
    given = record.get(field)
    values = given if isinstance(given, list) else [given]
    return [inputs.text(each, field) for each in values if _blank(each) is not None]
