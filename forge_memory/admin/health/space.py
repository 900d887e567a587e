"""What takes a skill's space, and what retention would free."""

from collections import Counter

from forge_memory.admin.health.findings import Diagnosis
from forge_memory.core.errors import ForgeMemoryError
from forge_memory.core.retention import FOREVER, in_units, narrate_periods
from forge_memory.engine.retention import droppable
from forge_memory.postgres import options, retention, snapshots
from forge_memory.postgres.connections import Connection, translated

_EXAMPLE_DAYS = 30
_SMALL = 1_000_000
_REST = "the rest"
_KINDS = {
    "attempts with their outputs": ("attempts", "verdicts", "reflections", "bans"),
    "packet logs": ("packets",),
    "tasks and runs": ("items", "runs"),
    "lessons and their evidence": (
        "lessons",
        "sources",
        "trials",
        "notes",
        "ticks",
        "steps",
        "accesses",
        "synopses",
    ),
    "the history of lessons": ("journal", "dreams", "supersessions"),
    "search indexes": ("item_vectors", "item_terms", "item_keys", "lesson_vectors", "lesson_keys"),
    "facts": ("facts", "fact_log", "fact_users", "fact_audit", "fact_tombstones"),
    "events of gemma-forge, and who decided": ("events",),
}
_KIND_OF = {table: kind for kind, tables in _KINDS.items() for table in tables}


def check_space(connection: Connection, skill: str) -> list[Diagnosis]:
    try:
        with translated(), connection.transaction():
            snapshots.enter(connection, skill)
            connection.execute("SET LOCAL lock_timeout = '2s'")
            return [Diagnosis(f"space {skill}", "ok", _by_kind(connection)), _retention(connection, skill)]
    except ForgeMemoryError as error:
        return [Diagnosis(f"space {skill}", "warning", "it could not be measured", str(error))]


def _by_kind(connection: Connection) -> str:
    sizes = Counter[str]()
    for table, size in retention.table_sizes(connection).items():
        sizes[_KIND_OF.get(table, _REST)] += size
    large = [(kind, size) for kind, size in sizes.most_common() if size >= _SMALL and kind != _REST]
    parts = [*large, (_REST, sizes.total() - sum(size for _, size in large))]
    told = ", ".join(f"{kind} {in_units(size)}" for kind, size in parts)
    return f"{in_units(sizes.total())}: {told}" if large else in_units(sizes.total())


def _retention(connection: Connection, skill: str) -> Diagnosis:
    check, periods = f"retention {skill}", [options.days(connection, name) for name in options.PERIODS]
    if periods != [FOREVER, FOREVER]:
        due = droppable(connection, *periods)
        return Diagnosis(check, "ok", f"{narrate_periods(*periods)}; due to be dropped: {due}")
    due = droppable(connection, _EXAMPLE_DAYS, _EXAMPLE_DAYS)
    flags = f"--keep-packets-days {_EXAMPLE_DAYS} --keep-outputs-days {_EXAMPLE_DAYS}"
    advice = (
        f"To turn it on: forge-memory skill options {skill} {flags}" if due.packets or due.attempts else None
    )
    return Diagnosis(check, "ok", f"off; keeping {_EXAMPLE_DAYS} days would drop {due}", advice)
