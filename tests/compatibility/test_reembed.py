"""Changing the embedding model, from the local one to one behind a local HTTP server."""

import signal

import numpy as np
import pytest
from psycopg.conninfo import make_conninfo

from forge_memory import ConflictError, Memory, UnavailableError, VersionError, embed
from forge_memory.admin import reembedding as _reembedding
from forge_memory.core.settings import Settings
from forge_memory.graph.connection import graph_session
from forge_memory.postgres import reembedding, skills
from tests.client.helpers import attempt, dump, procedures, recall
from tests.postgres.helpers import command, sql
from tests.server.story import NEEDED, WAY_OUT, new_task, stumble

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")

TABLES = {"items": "item_vectors", "lessons": "lesson_vectors", "facts": "facts"}
# The real command, killed with its fifth batch written and not yet committed.
KILLED = """
import os, signal
from forge_memory.admin import reembedding as _reembedding
from forge_memory.postgres import reembedding
_reembedding._BATCH, advance, counts = 3, reembedding.advance, []
def advance_or_die(*arguments):
    counts.append(advance(*arguments))
    return counts[-1] if len(counts) < 5 else os.kill(os.getpid(), signal.SIGKILL)
reembedding.advance = advance_or_die
"""


def fill(memory):
    for number in range(4):
        attempt(
            memory, f"disk_{number}", [f"tool{number} --clean"], title=f"The disk number {number} is full"
        )
    attempt(memory, "mail", ["send"], title="Answer the mail", user="ann")
    memory.dream()
    for user in (None, "ann", "bob"):
        memory.facts(user).remember("The locker is in the basement", id="locker", key="locker.place")
        memory.facts(user).archive(memory.facts(user).remember("The old badge is green").id)
    return memory


def vectors(url, skill):
    read = "SELECT embedding::text FROM {}.{} WHERE embedding IS NOT NULL ORDER BY 1"
    return {kind: sql(url, read.format(skill, table)) for kind, table in TABLES.items()}


def test_killed_and_run_again_it_ends_as_if_the_model_had_always_been_there(
    memory, postgres_url, remote, start, monkeypatch
):
    monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", skills.skill_url(postgres_url, memory.skill))
    old = vectors(postgres_url, fill(memory).skill)
    counts = {kind: len(each) for kind, each in old.items()}
    assert counts["items"] == 5 and counts["lessons"] >= 4 and counts["facts"] == 3
    remote()
    with pytest.raises(VersionError, match="reembed"):
        Memory(memory.skill)
    assert command("reembed", "--dry-run", "--json")["embedded"] == counts
    assert vectors(postgres_url, memory.skill) == old

    assert start(KILLED, "reembed").wait() == -signal.SIGKILL
    for on in (False, True):
        remote(on)
        with pytest.raises(VersionError, match="unfinished"):
            Memory(memory.skill)
    assert command("reembed", "--json")["embedded"] == {"items": 0, "lessons": 0, "facts": 3}
    assert "no vectors from another" in command("reembed")
    command("verify", "--no-graph", "--vectors")
    changed = Memory(memory.skill)
    assert ["tool2 --clean"] in procedures(changed.recall("full is disk number 2 the"))
    assert changed.facts("ann").search("basement")[0].id == "locker"

    monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", postgres_url)
    try:
        always = vectors(postgres_url, fill(Memory(f"{memory.skill}_b")).skill)
    finally:
        skills.drop_skill(postgres_url, f"{memory.skill}_b")
    assert vectors(postgres_url, memory.skill) == always != old


def test_a_client_that_runs_on_with_the_old_model_is_refused_until_that_model_is_back(
    memory, postgres_url, remote
):
    old = vectors(postgres_url, fill(memory).skill)
    attempt(memory, "disk_1", ["another way"])
    assert memory.facts("ann").search("locker")
    remote()
    command("reembed", "--skill", memory.skill)
    new = vectors(postgres_url, memory.skill)
    for call in (
        lambda: memory.recall("the disk is full"),
        lambda: recall(memory, "disk_1"),
        lambda: attempt(memory, "unseen", ["fix"]),
        lambda: memory.facts("ann").search("locker"),
        lambda: memory.facts("ann").remember("The key is under the mat"),
        memory.dream,
    ):
        with pytest.raises(VersionError, match="was changed while"):
            call()
    # A person at psql is no client.
    own = skills.skill_url(postgres_url, memory.skill)
    assert sql(make_conninfo(own, options="-c forge.all_users=on"), "SELECT count(*) FROM facts") == [6]
    assert vectors(postgres_url, memory.skill) == new
    remote(False)
    command("reembed", "--skill", memory.skill)
    assert vectors(postgres_url, memory.skill) == old
    assert memory.facts("ann").search("locker") and memory.dream().changes


def test_an_endpoint_that_fails_costs_nothing_at_first_and_can_be_given_up_halfway(
    memory, postgres_url, remote
):
    before = dump(postgres_url, fill(memory).skill)
    old, server = vectors(postgres_url, memory.skill), remote()
    server.status = 400
    with pytest.raises(UnavailableError):
        command("reembed", "--skill", memory.skill)
    assert dump(postgres_url, memory.skill) == before
    server.status = 200
    with pytest.raises(UnavailableError):
        _reembedding.reembed(
            Settings.from_environment(), memory.skill, progress=lambda *_: setattr(server, "status", 400)
        )
    assert vectors(postgres_url, memory.skill) != old
    remote(False)
    command("reembed", "--skill", memory.skill)
    assert vectors(postgres_url, Memory(memory.skill).skill) == old


def test_of_two_changes_at_once_the_later_wins_whole(memory, postgres_url, remote):
    old, local = vectors(postgres_url, fill(memory).skill), Settings.from_environment()
    remote()
    with pytest.raises(ConflictError, match="taken this skill over"):
        _reembedding.reembed(
            Settings.from_environment(),
            memory.skill,
            progress=lambda *_: _reembedding.reembed(local, memory.skill),
        )
    assert vectors(postgres_url, memory.skill) == old


def test_a_graph_that_was_down_follows_before_it_is_searched(graph_memory, remote, closed_port, monkeypatch):
    lesson = graph_memory.teach("Rotate the logs")
    assert graph_memory.search("logs")
    remote()
    with monkeypatch.context() as patch:
        patch.setenv("FORGE_MEMORY_NEO4J_URL", f"bolt://neo4j:unused@127.0.0.1:{closed_port}")
        assert not command("reembed", "--skill", graph_memory.skill, "--json")["graph_updated"]
    with pytest.raises(VersionError):
        graph_memory.search("logs")
    assert [each.id for each in Memory(graph_memory.skill).search("logs")] == [lesson.id]
    with graph_session(Settings.from_environment()) as session:
        query = "MATCH ()-[edge:RELATES_TO {group_id: $skill, name: 'LESSON'}]->() RETURN edge.fact_embedding"
        stored = session.run(query, skill=graph_memory.skill).value()
    assert np.allclose(stored, embed(["Rotate the logs"]), atol=1e-6)


def test_backups_from_before_and_after_a_change_restore(memory, postgres_url, remote, tmp_path, monkeypatch):
    old = vectors(postgres_url, fill(memory).skill)
    command("backup", tmp_path / "before", "--skill", memory.skill, "--no-check")
    remote()
    command("reembed", "--skill", memory.skill)
    later = Memory(memory.skill)
    with monkeypatch.context() as patch:
        patch.setenv("FORGE_MEMORY_POSTGRES_URL", skills.skill_url(postgres_url, memory.skill))
        command("backup", tmp_path / "after", "--no-check")
        command("restore", tmp_path / "after", "--replace")
    assert later.facts("ann").search("locker")
    remote(False)
    command("reembed", "--skill", memory.skill)
    command("restore", tmp_path / "before", "--replace")
    assert vectors(postgres_url, memory.skill) == old
    with pytest.raises(VersionError):
        later.recall("the disk is full")


def test_every_table_with_vectors_is_embedded_again(memory, postgres_url):
    with_vectors = f"""SELECT table_name FROM information_schema.columns
                       WHERE table_schema = '{memory.skill}' AND udt_name = 'vector'"""
    assert set(sql(postgres_url, with_vectors)) == {kind.update.split()[1] for kind in reembedding.KINDS}


def test_pitfalls_and_requirements_get_new_vectors_and_keep_their_rows(memory, remote, postgres_url):
    stumble(memory)
    before = dump(postgres_url, memory.skill)
    remote()
    command("reembed", "--skill", memory.skill)
    command("verify", "--skill", memory.skill, "--no-graph", "--vectors")
    after = dump(postgres_url, memory.skill)
    assert {name for name in after if after[name] != before[name]} == {
        "skill",
        "item_vectors",
        "lesson_vectors",
    }
    packet = new_task(Memory(memory.skill)).recall()
    assert (packet.pitfalls[0].way_out, packet.requirements[0].steps) == ([WAY_OUT], [NEEDED])
