import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from forge_memory.cli.graph import cypher
from forge_memory.core.errors import AccessError, InvalidInputError, NotFoundError, UnavailableError
from forge_memory.postgres.skills import skill_url

pytestmark = pytest.mark.usefixtures("told_settings")


def run(*arguments):
    return CliRunner().invoke(cypher, arguments, catch_exceptions=False)


@pytest.fixture
def ask(told):
    return lambda query, *options: run(query, "--skill", told.memory.skill, *options)


def test_a_table_has_a_line_for_each_row(ask):
    printed = ask("UNWIND [1, 22] AS n RETURN n, ['a', 'é'] AS list, null AS none, 'x\ny' AS text").stdout
    assert printed.splitlines() == [
        "n   list        none  text",
        '1   ["a", "é"]        x y',
        '22  ["a", "é"]        x y',
    ]


def test_json_makes_nodes_edges_and_paths_plain(told, ask):
    query = """MATCH path = (:Skill {group_id: $skill})-[edge]->(lesson) WHERE 'whoami' IN lesson.procedure
               RETURN lesson, edge, path, size(edge.fact_embedding) AS size"""
    printed = ask(query, "--json").stdout
    (row,) = json.loads(printed)
    assert (row["lesson"]["id"], row["lesson"]["labels"]) == (told.sudo, ["Entity", "Lesson"])
    assert (row["edge"]["type"], row["edge"]["name"]) == ("RELATES_TO", "LESSON")
    assert row["edge"]["valid_at"].startswith("2025-03-01T00:09:00")
    assert (row["path"]["nodes"][1], row["path"]["edges"]) == (row["lesson"], [row["edge"]])
    assert row["size"] == 384
    assert "embedding" not in printed


def test_json_makes_other_values_plain(ask):
    query = (
        "RETURN {on: [date('2025-03-01')]} AS a, duration('P1D') AS b, point({x: 1, y: 2}) AS c, 0.0/0 AS d"
    )
    assert json.loads(ask(query, "--json").stdout) == [
        {"a": {"on": ["2025-03-01"]}, "b": "P1D", "c": {"srid": 7203, "coordinates": [1, 2]}, "d": "nan"}
    ]
    assert json.loads(ask("UNWIND [] AS n RETURN n", "--json").stdout) == []


@pytest.mark.parametrize(
    "query",
    [
        "CREATE (:Lesson {group_id: $skill})",
        "MATCH (n {group_id: $skill}) DETACH DELETE n",
        "MATCH (n:Lesson {group_id: $skill}) CALL db.create.setNodeVectorProperty(n, 'v', [1.0]) RETURN 1",
    ],
)
def test_a_write_is_refused(told, ask, query):
    before = told.group.contents()
    with pytest.raises(AccessError, match="read-only"):
        ask(query)
    assert told.group.contents() == before


def test_mistakes_are_explained(ask):
    with pytest.raises(InvalidInputError, match="Invalid input 'MACH'"):
        ask("MACH (n) RETURN n")
    with pytest.raises(InvalidInputError, match="empty"):
        ask(" ")
    with pytest.raises(InvalidInputError, match="needs a query"):
        run("--json")
    with pytest.raises(NotFoundError, match="no_such_skill"):
        run("RETURN 1", "--skill", "No-Such-Skill")


def test_with_no_skill_it_updates_those_it_can_reach(other, postgres_url, monkeypatch):
    other.memory.teach("Read the log first.")
    monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", skill_url(postgres_url, other.memory.skill))
    query = f"MATCH (l:Lesson {{group_id: '{other.memory.skill}'}}) RETURN l.text AS text"
    assert json.loads(run(query, "--json").stdout) == [{"text": "Read the log first."}]
    with pytest.raises(InvalidInputError, match="Pass --skill"):
        run("RETURN $skill")


def test_without_postgres_it_warns_and_answers(ask, closed_port, monkeypatch):
    monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", f"postgresql://nobody@127.0.0.1:{closed_port}/none")
    for result in (ask("RETURN 1 AS n", "--json"), run("RETURN 1 AS n", "--json")):
        assert json.loads(result.stdout) == [{"n": 1}]
        assert "may be out of date" in result.stderr


def test_without_neo4j_it_fails(ask, closed_port, monkeypatch):
    monkeypatch.setenv("FORGE_MEMORY_NEO4J_URL", f"bolt://neo4j:unused@127.0.0.1:{closed_port}")
    with pytest.raises(UnavailableError, match=f"127.0.0.1:{closed_port}"):
        ask("RETURN 1")


def test_with_no_query_it_opens_the_shell_for_reading(told):
    done = subprocess.run(
        [sys.executable, "-m", "forge_memory", "cypher", "--skill", told.memory.skill],
        input="MATCH (l:Lesson {group_id: $skill}) RETURN l.id;\nCREATE (:Lesson {group_id: $skill});\n",
        capture_output=True,
        text=True,
    )
    assert told.sudo in done.stdout
    assert "read access mode" in done.stderr
