"""Import a file of facts in one transaction; try it first, check it afterwards, or take it back."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from dream.model import digest
from forge_memory.core import inputs
from forge_memory.core.errors import ConflictError, InvalidInputError, NotFoundError
from forge_memory.core.fact_entries import Entry
from forge_memory.core.fact_records import FactImport
from forge_memory.core.masking import earlier_masks
from forge_memory.core.reading import files
from forge_memory.core.reading.lines import Unreadable
from forge_memory.engine.dreaming import update_graph
from forge_memory.facts import intake
from forge_memory.facts.erasing import erase_statements, reaches_graph
from forge_memory.facts.ledger import Ledger
from forge_memory.facts.search.cache import indexes_of
from forge_memory.importers import spellings
from forge_memory.importers.facts import tables
from forge_memory.postgres import retries
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.context import Skill
from forge_memory.postgres.facts import control, log

MOST_ROWS = 200_000
_MOST_SHOWN = 10


@dataclass(frozen=True)
class FactFile:
    """A file, read and checked."""

    id: str
    statements: dict[str, list[tuple[int, Entry]]]
    """By user, each with its line."""
    rejected: list[str]
    unused_columns: list[str]
    earlier_ids: dict[tuple[str, int], str] = field(default_factory=dict)
    """By user and place among the user's rows: the id that the first release gave, with its other masks."""

    def as_stored(self, connection: Connection, user: str) -> list[tuple[int, Entry]]:
        """The user's statements, under their earlier ids where those are stored."""
        rows = list(self.statements[user])
        earlier = {id: at for at in range(len(rows)) if (id := self.earlier_ids.get((user, at)))}
        for stored in log.by_id(connection, user, earlier):
            line, entry = rows[earlier[stored.id]]
            rows[earlier[stored.id]] = line, replace(entry, id=stored.id)
        return rows


def read_batch(
    path: Path,
    *,
    table: str | None = None,
    mapping: Mapping[str, str] | None = None,
    user: str | None = None,
    skip_bad: bool = False,
) -> FactFile:
    """`user` is for the rows that name none."""
    columns, name = tables.columns_for(mapping or {}), files.name_of(path)
    default_user = inputs.optional_identifier(user, "user")
    statements: dict[str, list[tuple[int, Entry]]] = defaultdict(list)
    seen: dict[str, None] = {}
    copies: Counter[tuple[str, str]] = Counter()
    earlier_copies: Counter[tuple[str, str]] = Counter()
    earlier_ids = {}
    bad, noise = [], []
    for count, record in enumerate(tables.rows(path, table)):
        if count == MOST_ROWS:
            raise InvalidInputError(f"{name} has more than {MOST_ROWS:,} rows. Import it in parts.")
        try:
            if isinstance(record, Unreadable):
                raise InvalidInputError(f"{record.cause}.")
            row = spellings.fields(record.value)
            seen.update(dict.fromkeys(row))
            given = tables.fields_of(row, columns)
            owner = inputs.optional_identifier(given.pop("user", default_user), "user") or ""
            inputs.required_text(given.get("text"), "Its text")
            entry = intake.statement(given)
            intake.require_past(entry, datetime.now(UTC))
        except InvalidInputError as error:
            bad.append(f"line {record.line}: {error}")
            continue
        if reason := intake.noise(entry):
            noise.append(f"line {record.line}: {reason}.")
            continue
        if "id" not in given:  # Named by its content, so that importing it again adds nothing.
            entry = intake.worded(replace(entry, id=_next_id(owner, entry.fingerprint, copies)))
            with earlier_masks():
                earlier_id = _next_id(owner, intake.Statement.of(given).fingerprint(), earlier_copies)
            if earlier_id != entry.id:
                earlier_ids[owner, len(statements[owner])] = earlier_id
        statements[owner].append((record.line, entry))
    wanted = {columns.get("text", "text"), *(columns[each] for each in mapping or {} if each in columns)}
    if seen and (absent := sorted(wanted - seen.keys())):
        raise InvalidInputError(
            f"{name} has no column {absent[0]!r}. It has: {', '.join(list(seen)[:40])}. "
            "Name the right one with --map FIELD=COLUMN."
        )
    if bad and not skip_bad:
        raise InvalidInputError(
            f"{name} has {len(bad)} bad row{'s' * (len(bad) > 1)}, so nothing was imported. "
            "Mend the file, or pass --skip-bad.\n" + "\n".join(bad[:_MOST_SHOWN])
        )
    if not (statements or bad or noise):
        raise InvalidInputError(f"{name} has no rows.")
    content = sorted((owner, e.id, e.fingerprint) for owner, rows in statements.items() for _, e in rows)
    return FactFile(
        f"I-{digest(content)}",
        statements,
        [*bad, *noise],
        [column for column in seen if column not in columns.values()],
        earlier_ids,
    )


def _next_id(owner: str, fingerprint: str, copies: Counter[tuple[str, str]]) -> str:
    copies[owner, fingerprint] += 1
    return f"F-{digest(fingerprint, copies[owner, fingerprint])}"


def import_batch(skill: Skill, batch: FactFile, *, dry_run: bool = False) -> FactImport:
    states: Counter[str] = Counter()
    added = 0
    with skill.database.transaction(all_users=True) as connection:
        for user in sorted(batch.statements):
            rows = batch.as_stored(connection, user)
            ledger = Ledger(skill, connection, user, len(rows))
            # In the order in which they were said, since wording can act only on what came before.
            entries = sorted((replace(entry, batch=batch.id) for _, entry in rows), key=lambda each: each.at)
            ids = {each.id for each in entries}
            added += len(ids - ledger.look_up(ids).keys())
            try:
                states.update(fact.state for fact in ledger.shown(ledger.remember(entries, given_ids=ids)))
            except ConflictError as error:
                hint = "Nothing was imported. To ignore the file's ids, pass --map id="
                raise ConflictError(f"{error} {hint}") from None
            if not dry_run:
                ledger.save()
                control.audit(connection, user, "import", batch.id)
        if dry_run:
            connection.rollback()
    total = states.total()
    return FactImport(
        id=batch.id,
        rows=total + len(batch.rejected),
        added=added,
        present=total - added,
        states=dict(sorted(states.items())),
        rejected=batch.rejected,
        dry_run=dry_run,
    )


def check_batch(skill: Skill, batch: FactFile) -> list[str]:
    """Each row that is not stored as the file has it."""
    found = []
    with skill.database.transaction(all_users=True, snapshot=True) as connection:
        for user in batch.statements:
            rows = batch.as_stored(connection, user)
            stored = {each.id: each for each in log.by_id(connection, user, [entry.id for _, entry in rows])}
            for line, entry in rows:
                held = stored.get(entry.id)
                if held is None or not (
                    intake.is_same(held, entry) and retries.same_text(held.text, entry.text)
                ):
                    found.append((line, "it is stored with other content" if held else "it is not stored"))
    return [f"line {line}: {cause}." for line, cause in sorted(found)]


def roll_back(skill: Skill, id: str) -> int:
    """What the import had replaced holds again. Returns how many rows went."""
    graphed = False
    with skill.database.transaction(all_users=True) as connection:
        stored = log.of_batch(connection, id)
        if not stored:
            raise NotFoundError(
                f"There is no import {id!r}. `forge-memory facts audit` lists a user's imports."
            )
        for user, ids in stored.items():
            ledger = Ledger(skill, connection, user)
            graphed |= reaches_graph(ledger, {each.thread for each in ledger.look_up(ids).values()})
            erase_statements(ledger, ids)
            ledger.save()
            control.audit(connection, user, "roll back", id)
    indexes_of(skill).clear()
    if graphed:
        update_graph(skill)
    return sum(map(len, stored.values()))
