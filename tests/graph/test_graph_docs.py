"""The code in docs/how-to/query-the-graph.md, taken from the page and run."""

import asyncio
import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from forge_memory.cli.graph import cypher
from tests.client.helpers import failed
from tests.docs.pages import blocks_of
from tests.graph.conftest import PAGE
from tests.server.story import NEEDED, stumble

QUERIES = dict(re.findall(r"^### ([^\n]+)\n[^#]*?```cypher\n(.+?)```", PAGE, re.DOTALL | re.MULTILINE))
OUTPUTS = {block.text: block.output.text for block in blocks_of(PAGE) if block.output}
OLD, NEW = ["service nginx restart"], ["systemctl restart nginx"]
SERVICES = ["restart_chronyd", "restart_nginx", "restart_postfix"]


@pytest.fixture
def answer(told, told_settings):
    def run(heading, *columns):
        arguments = [QUERIES[heading], "--skill", told.memory.skill, "--json"]
        rows = json.loads(CliRunner().invoke(cypher, arguments, catch_exceptions=False).stdout)
        return [tuple(row[column] for column in columns) for row in rows]

    return run


@pytest.fixture
def example(told_settings):
    names = {}
    exec(re.search(r"```python\n(import os.+?)```", PAGE, re.DOTALL)[1], names)
    return names


def test_a_stock_client_finds_the_current_lesson(told, example, caplog):
    (edge,) = asyncio.run(example["current_lessons"](told.memory.skill, "restart nginx"))
    assert edge.attributes["lesson"] == told.new
    assert edge.fact.endswith("\nsystemctl restart nginx")
    assert "does not exist" not in caplog.text


def test_a_stock_client_with_no_filter_gets_lessons_and_no_other_edges(told, example):
    example["SearchFilters"] = lambda **_: None
    edges = asyncio.run(example["current_lessons"](told.memory.skill, "restart_nginx on rocky-9"))
    assert {edge.name for edge in edges} == {"LESSON"}
    assert {told.old, told.new} <= {edge.attributes["lesson"] for edge in edges}


def test_every_query_on_the_page_is_run_here():
    source = Path(__file__).read_text(encoding="utf-8")
    assert len(QUERIES) == PAGE.count("```cypher") == 16
    assert [heading for heading in QUERIES if f'"{heading}"' not in source] == []


@pytest.mark.parametrize(
    "heading",
    [
        "Which tasks met this error",
        "What got past it",
        "What depends on this tool",
        "What changed on the day that passes fell",
        "How a note changed in time",
    ],
)
def test_a_question_gets_the_answer_that_the_page_shows(upgraded_host, told_settings, heading):
    arguments = [QUERIES[heading], "--skill", upgraded_host.skill]
    assert CliRunner().invoke(cypher, arguments, catch_exceptions=False).stdout == OUTPUTS[QUERIES[heading]]


def test_a_stock_client_finds_operations_errors_and_notes(upgraded_host, example):
    from graphiti_core.search.search_config_recipes import NODE_HYBRID_SEARCH_RRF

    filters, nodes = example["SearchFilters"], {}
    said = ["FAILED_WITH", "GOT_PAST", "SHOWED"]
    example["SearchFilters"] = lambda **given: filters(**given | {"edge_types": said})

    class AlsoSearchingNodes(example["Graphiti"]):
        async def close(self):
            for words in ("docker compose", "command not found", "secrets"):
                found = await self.search_(words, NODE_HYBRID_SEARCH_RRF, [upgraded_host.skill])
                nodes[words] = {label for node in found.nodes for label in node.labels}
            await super().close()

    edges = asyncio.run(example["current_lessons"](upgraded_host.skill, "docker-compose is not found"))
    assert {edge.name for edge in edges[:2]} == {"FAILED_WITH", "GOT_PAST"}
    example["Graphiti"] = AlsoSearchingNodes
    (edge,) = asyncio.run(example["current_lessons"](upgraded_host.skill, "where are the secrets"))
    assert edge.fact == "`ls /srv/app` showed “compose.yaml, secrets”."
    assert "Operation" in nodes["docker compose"]
    assert "Error" in nodes["command not found"]
    assert "Note" in nodes["secrets"]


def test_best_supported(told, answer):
    rows = answer("The best supported lessons", "lesson", "passes", "failures")
    assert rows == [(told.new, 9, 0), (told.sudo, 1, 0)]


def test_dropped_steps(answer):
    recovered = dict(answer("Steps that a lesson's text had dropped", "text", "recovered"))
    assert "whoami" in recovered["Preserve the agent's identity."]


def test_replacements(answer):
    rows = answer("What replaced what, where and why", "environment", "old", "new", "reason")
    assert sorted(row[:3] for row in rows) == [("os=rocky-8", OLD, NEW), ("os=rocky-9", OLD, NEW)]
    assert all("failed" in row[3] for row in rows)


def test_split_by_environment(story, graph_memory):
    story.on_rocky_8()
    story.on_rocky_9()
    graph_memory.dream()
    query = QUERIES["Lessons that pass in one environment and fail in another"]
    printed = CliRunner().invoke(cypher, [query, "--skill", graph_memory.skill, "--json"]).stdout
    assert json.loads(printed) == [{"procedure": OLD, "passes_in": "os=rocky-8", "fails_in": "os=rocky-9"}]


def test_requirements(graph_memory, group):
    stumble(graph_memory)
    graph_memory.teach("Look first.", ["git status"], always=True)
    group.sync()
    assert group.rows(QUERIES["What every task needs, and where"]) == [
        {"kind": "requirement", "steps": [NEEDED], "required_in": ["chores tasks in os=rocky"]},
        {"kind": "taught", "steps": ["git status"], "required_in": ["any environment"]},
    ]


def test_sources(told, answer):
    rows = answer("The attempts behind each lesson", "lesson", "attempt", "item", "actions")
    assert (told.sudo, "sudo-1", "sudo_nopasswd", "whoami\nsed -i '/NOPASSWD/d' /etc/sudoers.d/ops") in rows
    assert sorted(item for lesson, _, item, _ in rows if lesson == told.old) == SERVICES


def test_conflicts(told, answer):
    assert answer("Lessons that disagree", "one", "other") == [tuple(sorted([told.old, told.new]))]


def test_several_items(told, answer):
    rows = answer("Lessons that work on several items", "lesson", "items")
    assert dict(rows) == {told.old: SERVICES, told.new: SERVICES}


def test_hard_items(answer):
    assert answer("Items that fail most", "item", "attempts") == [(item, 3) for item in SERVICES]


def test_hard_items_that_followed_no_lesson_and_only_met_an_error(graph_memory, group):
    for item, tries in (("mail", 4), ("web", 3)):
        task = graph_memory.run().item(item, f"Mend {item}")
        for _ in range(tries):
            task.record([failed(f"svcctl mend {item}", "svcctl: error: the store is locked")], False)
    graph_memory.dream()
    group.sync()
    rows = group.rows(QUERIES["Items that fail most"])
    assert rows == [{"item": "mail", "attempts": 4}, {"item": "web", "attempts": 3}]


def test_true_on_a_day(told, answer):
    rows = answer("What was true on a given day", "lesson", "version", "state_now")
    assert rows == sorted([(told.old, 1, "superseded"), (told.sudo, 1, "live")])


def test_expired_versions(told, answer):
    rows = answer("Versions that are no longer believed", "lesson", "version", "made_by")
    assert rows == [(told.old, 2, "D-2"), (told.old, 1, "D-1")]
