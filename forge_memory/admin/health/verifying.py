"""Compare a skill's journal, projection and graph. Nothing is changed."""

from collections import Counter

from forge_memory.admin.health.facts import check_facts
from forge_memory.admin.health.lessons import check_items, check_lessons
from forge_memory.core.differences import Report
from forge_memory.core.errors import AccessError, GraphError, UnavailableError
from forge_memory.postgres import checking, dreams
from forge_memory.postgres.context import Skill
from forge_memory.stack.local import has_graph

NOT_ASKED = "it was left out"
NO_GRAPH = "there is none"
ON_REPLICA = "this Postgres is a replica, and the graph follows the primary"


def verify(skill: Skill, *, graph: bool = True, vectors: bool = False) -> Report:
    """With `vectors`, every text is embedded again."""
    report, seen = Report(skill=skill.name), Counter[str](lessons=0, items=0, facts=0)
    with skill.database.transaction(all_users=True, snapshot=True) as connection:
        for check in (check_lessons, check_items, check_facts):
            report.damage += check(connection, skill.embed if vectors else None, seen)
        report.pending = dreams.pending_count(connection)
        on_replica = checking.is_replica(connection)
    report.compared = dict(seen)
    if not graph or on_replica:
        report.unchecked = ON_REPLICA if graph else NOT_ASKED
    elif not has_graph(skill.settings):
        report.unchecked = NO_GRAPH
    elif any(each.part in ("lesson", "fact", "fact log") for each in report.damage):
        report.unchecked = "what it is made from is damaged"
    else:
        _compare_graph(skill, report)
    report.damage.sort()
    report.lag.sort()
    return report


def _compare_graph(skill: Skill, report: Report) -> None:
    from forge_memory.graph.comparing import compare

    try:
        compare(skill.database, skill.settings, report)
    except (UnavailableError, AccessError, GraphError) as error:
        report.unchecked = str(error)
