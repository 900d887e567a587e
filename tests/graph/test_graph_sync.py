import asyncio
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from forge_memory import Memory
from forge_memory.core.errors import AccessError, InvalidInputError, UnavailableError
from forge_memory.graph import marker, writer
from forge_memory.graph import sync as syncing
from forge_memory.graph.connection import graph_session
from forge_memory.postgres.skills import drop_skill
from forge_memory.stack.addresses import Neo4jAddress

LESSONS = "MATCH (l:Lesson {group_id: $skill}) RETURN l.text ORDER BY l.text"


def dream_in_postgres_only(story):
    for chapter in story.chapters:
        chapter()
        story.memory.dream(graph=False)


def assert_equals_a_rebuild(group):
    before = group.contents()
    group.sync(rebuild=True)
    assert group.contents() == before


def test_a_skill_with_no_lessons_has_its_marker(group):
    assert group.sync() == 0
    assert group.rows("MATCH (n {group_id: $skill}) RETURN n:Skill AS marker, n.name AS name") == [
        {"marker": True, "name": group.skill}
    ]


def test_two_skills_with_the_same_history_stay_apart(told, other):
    before = told.group.contents()
    dream_in_postgres_only(other.story)
    assert other.group.sync() == 3

    assert told.group.contents() == before
    assert len(other.group.contents()) == len(before)
    reachable = """MATCH (:Skill {name: $skill})-[*0..3]-(n) WITH DISTINCT n MATCH (n)-[e]-(m)
                   UNWIND [n.group_id, e.group_id, m.group_id] AS group_id RETURN DISTINCT group_id"""
    for group in (told.group, other.group):
        assert group.column(reachable) == [group.skill]

    syncing.drop_group(other.group.settings, other.group.skill)
    assert other.group.contents() == []
    assert told.group.contents() == before


def test_a_run_needs_no_neo4j_and_the_graph_catches_up(group, closed_port, monkeypatch):
    monkeypatch.setenv("FORGE_MEMORY_NEO4J_URL", f"bolt://neo4j:hunter2@127.0.0.1:{closed_port}")
    offline = Memory(group.skill)
    item = offline.run().item("ntp", "Turn on time synchronisation")
    item.record("timedatectl set-ntp true", True)
    with pytest.warns(UserWarning, match="will catch up") as warned:
        assert offline.dream().changes
    assert "hunter2" not in str(warned[0].message)
    assert item.recall().lessons[0].procedure == ["timedatectl set-ntp true"]
    assert group.contents() == []

    assert group.sync() == 1
    assert group.column("MATCH (l:Lesson {group_id: $skill}) RETURN l.procedure") == [
        ["timedatectl set-ntp true"]
    ]


def test_a_second_dream_writes_nothing(told, monkeypatch):
    before = told.group.contents()
    monkeypatch.setattr("neo4j.Session.begin_transaction", lambda *_: pytest.fail("It began a write."))
    assert told.memory.dream().changes == []
    assert told.group.sync() == 0
    assert told.group.contents() == before


def test_a_rebuild_equals_the_graph_that_grew_step_by_step(graph_memory, story, group, monkeypatch):
    monkeypatch.setattr(syncing, "LESSONS_PER_WRITE", 1)
    for chapter in story.chapters:
        chapter()
        last = graph_memory.dream()
    graph_memory.revert(last.id)
    group.sync()
    graph_memory.release(last.id)
    graph_memory.retire(graph_memory.teach("Back up the file first.", ["cp a a.bak"]).id, "needless")
    graph_memory.attempt("sudo-1").verdict(void=True)
    graph_memory.dream()
    states = group.column("MATCH (l:Lesson {group_id: $skill}) RETURN l.state")
    assert {"live", "superseded", "retired", "withdrawn"} <= set(states)
    assert group.column("MATCH (a:Episodic {group_id: $skill, name: 'sudo-1'}) RETURN a") == []

    assert_equals_a_rebuild(group)
    monkeypatch.setattr(syncing, "LESSONS_PER_WRITE", 100)
    assert_equals_a_rebuild(group)


def test_only_new_and_revised_evidence_is_written(graph_memory, group, monkeypatch):
    from forge_memory.admin.health.verifying import verify
    from forge_memory.graph import writer

    def attempt(id):
        graph_memory.run().item("swap", "Add swap").record("swapon -a", passed=True, id=id)

    for id in ("old", "revised", "voided"):
        attempt(id)
    graph_memory.dream()
    attempt("new")
    graph_memory.attempt("revised").verdict(passed=False)
    graph_memory.attempt("voided").verdict(void=True)
    save, written = writer.save, []
    monkeypatch.setattr(
        writer, "save", lambda *given: (written.extend(given[1].episodes.values()), save(*given))
    )
    graph_memory.dream()
    assert sorted(each.name for each in written) == ["new", "revised"]
    assert verify(graph_memory._skill).same


def test_a_merged_lesson_points_to_its_heir(graph_memory, group):
    run = graph_memory.run()
    run.item("web").record("systemctl restart nginx", True)
    run.item("postfix").record("systemctl restart postfix", True)
    assert len(graph_memory.dream().changes) == 2
    # It ran the first one's step, and did with its own name what the second did.
    run.item("nginx").record("systemctl restart nginx", True)
    graph_memory.dream()

    assert group.rows(
        """MATCH (a {group_id: $skill})-[:RELATES_TO {name: 'MERGED_INTO'}]->(b)
           RETURN a.state AS was, b.state AS heir, a.id IN b.aliases AS alias"""
    ) == [{"was": "merged", "heir": "live", "alias": True}]
    assert len(graph_memory.search("systemctl restart")) == 1
    assert_equals_a_rebuild(group)


def test_an_item_follows_its_new_title(graph_memory, group):
    item = graph_memory.run().item("ntp", "Turn on NTP", category="time")
    item.record("timedatectl set-ntp true", True)
    graph_memory.dream()
    graph_memory.run().item("ntp", category="clock").record("true")
    assert graph_memory.dream().changes == []
    assert group.column("MATCH (i:Item {group_id: $skill}) RETURN i.category") == ["clock"]
    assert_equals_a_rebuild(group)


@pytest.mark.parametrize("writes_before_the_crash", [0, 1, 2, 3])
def test_a_sync_that_dies_is_finished_by_the_next(story, group, monkeypatch, writes_before_the_crash):
    dream_in_postgres_only(story)
    group.sync()
    whole, save, left = group.contents(), writer.save, iter(range(writes_before_the_crash))

    def save_then_die(*arguments):
        save(*arguments)
        if next(left, None) is None:
            raise KeyboardInterrupt

    monkeypatch.setattr(syncing, "LESSONS_PER_WRITE", 1)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(writer, "save", save_then_die)
        group.sync(rebuild=True)
    assert group.contents() != whole
    assert group.sync() == 3 - max(writes_before_the_crash - 1, 0)
    assert group.contents() == whole


def test_more_writers_than_connections_write_each_lesson_once(story, group, monkeypatch):
    dream_in_postgres_only(story)
    monkeypatch.setattr(syncing, "LESSONS_PER_WRITE", 1)
    with ThreadPoolExecutor(12) as threads:
        assert sum(threads.map(lambda _: group.sync(), range(12))) == 3
    assert_equals_a_rebuild(group)


def test_a_write_from_a_stale_watermark_is_refused(told):
    with graph_session(told.group.settings) as session:
        now = marker.read(session, told.group.skill)
        with pytest.raises(UnavailableError, match="Another process"), session.begin_transaction() as write:
            marker.move(write, told.group.skill, replace(now, position=1), replace(now, position=2))
        assert marker.read(session, told.group.skill) == now


def test_a_skill_that_is_made_again_starts_an_empty_group(graph_memory, group, postgres_url):
    graph_memory.teach("Advice from the first life.")
    group.sync()
    drop_skill(postgres_url, group.skill)
    Memory(group.skill).teach("Advice from the second life.")
    group.sync()
    assert group.column(LESSONS) == ["Advice from the second life."]


@pytest.mark.parametrize("change", ["s.position = 99", "s.position_at = datetime()", "s.layout = 0"])
def test_a_marker_from_another_history_causes_a_rebuild(graph_memory, group, change):
    graph_memory.teach("Read the log first.")
    group.sync()
    whole = group.contents()
    group.rows(f"MATCH (s:Skill {{group_id: $skill}})-->(l) SET {change}, l.text = 'stale'")
    assert group.sync() == 1
    assert group.contents() == whole


def test_an_edge_whose_end_was_deleted_by_hand_is_not_lost_in_silence(graph_memory, story, group):
    dream_in_postgres_only(story)
    group.sync()
    group.rows("MATCH (l:Lesson {group_id: $skill, state: 'live'}) DETACH DELETE l")
    item = graph_memory.run({"os": "rocky-9"}).item("restart_nginx")
    item.record("service nginx restart", False, at="2025-04-01T00:00Z")
    graph_memory.dream()
    assert len(group.column(LESSONS)) == 3
    assert_equals_a_rebuild(group)


def test_only_what_has_no_vector_yet_is_embedded(story, group, monkeypatch):
    story.on_rocky_8()
    story.memory.dream(graph=False)
    only_a_name = SimpleNamespace(name=syncing.embedder_for(group.settings).name)
    monkeypatch.setattr(syncing, "embedder_for", lambda _: only_a_name)
    assert group.sync() == 2
    sizes = "MATCH ()-[e:RELATES_TO {group_id: $skill}]->() RETURN DISTINCT [e.name, size(e.fact_embedding)]"
    assert {name: size for name, size in group.column(sizes) if size} == {"LESSON": 384}


def test_it_works_inside_a_running_loop(graph_memory):
    lesson = graph_memory.teach("Rotate the logs weekly.")

    async def search():
        return graph_memory.search("rotate logs")

    assert [each.id for each in asyncio.run(search())] == [lesson.id]


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded:DeprecationWarning")
def test_it_works_on_both_sides_of_a_fork(graph_memory, group):
    group.sync()
    graph_memory.teach("Rotate the logs weekly.")
    if (child := os.fork()) == 0:
        try:
            os._exit(0 if graph_memory.search("rotate logs") else 1)
        finally:
            os._exit(2)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0
    assert group.sync() == 0
    assert len(graph_memory.search("rotate logs")) == 1


def test_a_wrong_login_is_refused_without_quoting_it(group, neo4j_url):
    address = Neo4jAddress.parse(neo4j_url)
    settings = replace(group.settings, neo4j_url=str(address).replace("://", "://nobody:hunter2@"))
    with pytest.raises(AccessError, match="FORGE_MEMORY_NEO4J_URL") as raised:
        syncing.sync(group.database, settings)
    assert "hunter2" not in f"{raised.value} {raised.value.__cause__}"


def test_a_url_of_another_protocol_is_explained(group, closed_port):
    settings = replace(group.settings, neo4j_url=f"http://neo4j:hunter2@127.0.0.1:{closed_port}")
    with pytest.raises(InvalidInputError, match="bolt") as raised:
        syncing.sync(group.database, settings)
    assert "hunter2" not in str(raised.value)


def test_graphiti_comes_late_with_no_telemetry_and_no_dotenv(told, told_settings, tmp_path):
    (tmp_path / ".env").write_text("FROM_DOTENV=1\n")
    (tmp_path / "posthog.py").write_text("print('reported')\nraise ImportError")
    script = f"""
import os, sys
from forge_memory import Memory
from forge_memory.engine.dreaming import update_graph
memory = Memory({told.memory.skill!r})
assert update_graph(memory._skill) and "graphiti_core" not in sys.modules
assert memory.search("sudoers")
print([name for name in os.environ if "DOTENV" in name])
from graphiti_core.telemetry import capture_event
capture_event("to show that a report would be seen")
"""
    environment = os.environ | {"GRAPHITI_TELEMETRY_ENABLED": "true"}
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("[]\nreported\n", "")


def test_the_init_tool_rebuilds_a_group(graph_memory, group):
    graph_memory.teach("Read the log first.")
    group.sync()
    group.rows("MATCH (l:Lesson {group_id: $skill}) SET l.text = 'edited'")
    tool = Path(__file__).parents[2] / "tools" / "init_graph.py"
    done = subprocess.run([sys.executable, tool, "--rebuild", group.skill], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (f"{group.skill}: 1 lessons written\n", "")
    assert group.column(LESSONS) == ["Read the log first."]
