"""What Neo4j refuses costs the graph that record alone, and is not called an outage."""

import pytest
from neo4j import Query

from forge_memory import AccessError, ForgeMemoryError, UnavailableError
from forge_memory.graph import shape, writer
from forge_memory.graph.connection import graph_session
from tests.client.helpers import attempt
from tests.graph.conftest import Group
from tests.postgres.helpers import command

LARGE = {f"package-{number}": "1.0" * 30 for number in range(100)}
LESSONS = "MATCH (lesson:Lesson {group_id: $skill}) WHERE lesson.text IS NOT NULL RETURN lesson.procedure[0]"


def test_a_lesson_that_is_refused_stops_no_other(graph_memory, monkeypatch):
    memory, group = graph_memory, Group(graph_memory)
    attempt(memory, "refund", ["refund canary"])
    memory.dream()
    with monkeypatch.context() as patch:
        patch.setattr(shape, "LONGEST_NAME", 10**6)
        for number, environment in enumerate([{}, LARGE, {}]):
            memory.run(environment).item(f"task-{number}").record([f"step{number} --all"], passed=True)
        with pytest.warns(UserWarning, match=r"The lesson \S+ is left out of the graph"):
            memory.dream()
        assert memory.forget(item="refund").graph_updated
        assert "canary" not in group.text()
        with pytest.warns(UserWarning, match="left out"):
            command("repair", "--skill", memory.skill, exit_code=1)
        assert sorted(group.column(LESSONS)) == ["step0 --all", "step2 --all"]
    command("repair", "--skill", memory.skill)
    assert len(group.column(LESSONS)) == 3


def test_a_fact_that_is_refused_stops_no_other(graph_memory, monkeypatch):
    facts, save = graph_memory.facts(), writer.save

    def with_an_overlong_name(transaction, subgraph):
        for node in subgraph.entities.values():
            node.name *= 10_000 if node.name == "van" else 1
        save(transaction, subgraph)

    monkeypatch.setattr(writer, "save", with_an_overlong_name)
    gate, van, shed = (
        facts.remember(f"The {it} is old", key=it, entities=[it]) for it in ("gate", "van", "shed")
    )
    with pytest.warns(UserWarning, match=f"The fact {van.id} is left out"):
        graph_memory.dream()
        assert facts.forget(gate.id).graph_updated
    assert Group(graph_memory).column("MATCH (fact:Fact {group_id: $skill}) RETURN fact.id") == [shed.id]


@pytest.mark.parametrize(
    ("statement", "kind"),
    [
        ("CREATE (:Entity {group_id: $skill, name: $long})", ForgeMemoryError),
        ("RETURN 1 / 0", ForgeMemoryError),
        (
            Query(
                "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN sum(a % b)", timeout=0.01
            ),
            UnavailableError,
        ),
    ],
    ids=["a database error", "a client error", "a timeout"],
)
def test_only_what_can_pass_is_an_outage(graph_memory, statement, kind):
    group = Group(graph_memory)
    group.sync()
    with pytest.raises(kind) as raised, graph_session(group.settings) as session:
        session.run(statement, skill=group.skill, long="x" * 10_000).consume()
    assert isinstance(raised.value, UnavailableError | AccessError) == (kind is UnavailableError)
