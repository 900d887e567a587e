"""A memory made for SQL alone. It serves the schema that earlier attempts read, and one pass."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from benchmarks.live.arms import nearest_passes
from benchmarks.live.interface import Briefing, Experience
from benchmarks.live.sql.log import described_table, lists_tables, names_listed, query_of, question_and_query
from benchmarks.real_work.logs import Action, Task, failed
from benchmarks.real_work.rivals import within_budget

_LITERAL = re.compile(r"""'[^']*'|"[^"]*"|`""")
# A name before a dot, such as information_schema, is no table.
_SOURCE = re.compile(r"\b(?:FROM|JOIN) (\w+)\b(?!\.)(?=(?: AS)? (\w+)|)", re.IGNORECASE)
_NAME = re.compile(r"\b(?:(\w+)\.)?([A-Za-z_]\w*)\b(?![(.])")
_ALIAS = re.compile(r"\bAS (\w+)", re.IGNORECASE)
_KEYWORD = re.compile(
    "all|and|as|asc|between|by|case|desc|distinct|else|end|exists|from|group|having|in|is|like|limit|not|null"
    "|or|order|select|then|union|when|where",
    re.IGNORECASE,
)


def schema(past: Sequence[Experience], tasks: Sequence[Task]) -> Briefing:
    tables = {
        place: _tables([action for each in past if each.task.place == place for action in each.actions])
        for place in {task.place for task in tasks}
    }
    packets = []
    for task in tasks:
        lines = ["Tables:", *tables[task.place]] if tables[task.place] else []
        for near in nearest_passes(task, past)[:1]:
            lines += ["A similar question, answered correctly:", question_and_query(near)]
        packets.append(within_budget(lines).text)
    return Briefing(packets)


def _tables(actions: Sequence[Action]) -> list[str]:
    """`table(column, column)`. A table that was never described has the columns that working queries used."""
    listed = dict.fromkeys(
        name for action in actions if lists_tables(action) for name in names_listed(action)
    )
    described: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    used: dict[str, dict[str, str]] = defaultdict(dict)
    for action in actions:
        if table := described_table(action):
            described[table.lower()][names_listed(action)] += 1
        elif not failed(action) and query_of(action).upper().startswith("SELECT"):
            for table, column in _columns_used(query_of(action)):
                used[table].setdefault(column.lower(), column)
    lines = []
    for table in sorted({*map(str.lower, listed), *described, *used}):
        # The usual answer, since a few attempts altered a table.
        columns = described[table].most_common(1)[0][0] if table in described else used[table].values()
        lines.append(f"{table}({', '.join(columns)})" if columns else table)
    return lines


def _columns_used(query: str) -> Iterator[tuple[str, str]]:
    """Those whose table is beyond doubt: it is written before them, or the query has no other."""
    query = _LITERAL.sub("", query)
    sources = [(table.lower(), alias.lower()) for table, alias in _SOURCE.findall(query)]
    owners = {name: table for table, alias in sources for name in (table, alias) if name}
    not_columns = {*owners, *map(str.lower, _ALIAS.findall(query))}
    for owner, name in _NAME.findall(query):
        if owner.lower() in owners:
            yield owners[owner.lower()], name
        elif len(sources) == 1 and not (owner or name.lower() in not_columns or _KEYWORD.fullmatch(name)):
            yield sources[0][0], name
