import json
import re
import secrets
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

from forge_memory import Memory
from forge_memory.core.settings import Settings
from forge_memory.graph.connection import graph_session
from forge_memory.graph.sync import drop_group, sync
from forge_memory.postgres.skills import drop_skill

PAGE = (Path(__file__).parents[2] / "docs/how-to/query-the-graph.md").read_text(encoding="utf-8")
MARCH = datetime(2025, 3, 1, tzinfo=UTC)
SERVICES = ("nginx", "chronyd", "postfix")


class Group:
    """One skill's part of the graph."""

    def __init__(self, memory):
        self.skill = memory.skill
        self.database = memory._skill.database
        self.settings = memory._skill.settings

    def sync(self, **options):
        return sync(self.database, self.settings, **options)

    def rows(self, cypher, **parameters):
        with graph_session(self.settings) as session:
            return session.run(cypher, skill=self.skill, **parameters).data()

    def column(self, cypher, **parameters):
        return [next(iter(row.values())) for row in self.rows(cypher, **parameters)]

    def contents(self):
        """Every property of every node and edge, twins included."""
        rows = self.rows(
            """MATCH (n {group_id: $skill}) RETURN n.uuid AS uuid, properties(n) AS all, labels(n) AS kind
               UNION ALL MATCH (a {group_id: $skill})-[e]->(b)
               RETURN e.uuid AS uuid, properties(e) AS all, [type(e), a.uuid, b.uuid] AS kind"""
        )
        return sorted(
            ((row["uuid"], row["all"], sorted(row["kind"])) for row in rows), key=lambda row: row[0]
        )

    def text(self):
        return json.dumps(self.contents(), default=str, ensure_ascii=False)


class Story:
    """`service` works on Rocky 8. On Rocky 9 it fails, and `systemctl` takes over."""

    march = MARCH

    def __init__(self, memory):
        self.memory = memory

    def on_rocky_8(self):
        with self.memory.run({"os": "rocky-8"}, id="first") as run:
            for minute, name in enumerate(SERVICES):
                self._restart(run, name).record(f"service {name} restart", True, at=self._at(0, minute))
            sudo = run.item("sudo_nopasswd", "Remove NOPASSWD from sudoers", category="sudo")
            steps = ["whoami", "sed -i '/NOPASSWD/d' /etc/sudoers.d/ops"]
            sudo.record(steps, True, at=self._at(0, 9), id="sudo-1").reflect("Preserve the agent's identity.")

    def on_rocky_9(self):
        with self.memory.run({"os": "rocky-9"}, id="second") as run:
            for minute, name in enumerate(SERVICES):
                item = self._restart(run, name)
                item.record(f"service {name} restart", False, at=self._at(10, 2 * minute))
                item.record(f"systemctl restart {name}", True, at=self._at(10, 2 * minute + 1))

    def old_way_fails_on_rocky_8_too(self):
        for day in (20, 21):
            with self.memory.run({"os": "rocky-8"}) as run:
                for minute, name in enumerate(SERVICES):
                    item = self._restart(run, name)
                    item.record(f"service {name} restart", False, at=self._at(day, 2 * minute))
                    item.record(f"systemctl restart {name}", True, at=self._at(day, 2 * minute + 1))

    @property
    def chapters(self):
        return self.on_rocky_8, self.on_rocky_9, self.old_way_fails_on_rocky_8_too

    def _restart(self, run, name):
        return run.item(f"restart_{name}", f"Restart the {name} daemon", category="services")

    def _at(self, days, minutes):
        return MARCH + timedelta(days=days, minutes=minutes)


@pytest.fixture
def group(graph_memory):
    return Group(graph_memory)


@pytest.fixture
def story(graph_memory):
    return Story(graph_memory)


@pytest.fixture
def other(postgres_url, neo4j_url):
    """A second skill on the same servers."""
    with _new_skill(postgres_url, neo4j_url) as memory:
        yield SimpleNamespace(memory=memory, group=Group(memory), story=Story(memory))


@pytest.fixture(scope="session")
def told(postgres_url, neo4j_url):
    """The whole story, with a dream after each chapter. Tests share it, and must not change it."""
    with _new_skill(postgres_url, neo4j_url) as memory:
        group, story, known = Group(memory), Story(memory), []
        for chapter in story.chapters:
            chapter()
            memory.dream()
            with group.database.transaction() as connection:
                known.append(connection.execute("SELECT max(at) FROM dreams").fetchone()[0])
        ids = group.rows("MATCH (l:Lesson {group_id: $skill}) RETURN l.id AS id, l.procedure[0] AS step")
        by_program = {row["step"].split()[0]: row["id"] for row in ids}
        yield SimpleNamespace(
            memory=memory,
            group=group,
            march=MARCH,
            known=known,
            old=by_program["service"],
            new=by_program["systemctl"],
            sudo=by_program["whoami"],
        )


@pytest.fixture(scope="session")
def upgraded_host(postgres_url, neo4j_url):
    """The history that the manual tells. Tests share it, and must not change it."""
    story = re.search(r'memory = Memory\("deploy"\)\n(.+?)```', PAGE, re.DOTALL)[1]
    with _new_skill(postgres_url, neo4j_url) as memory:
        exec(story, {"memory": memory})
        yield memory


@pytest.fixture
def told_settings(told, postgres_url, neo4j_url, monkeypatch):
    """The environment in which commands find `told`."""
    monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", postgres_url)
    monkeypatch.setenv("FORGE_MEMORY_NEO4J_URL", neo4j_url)


@contextmanager
def _new_skill(postgres_url, neo4j_url):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FORGE_MEMORY_POSTGRES_URL", postgres_url)
        patch.setenv("FORGE_MEMORY_NEO4J_URL", neo4j_url)
        memory, settings = Memory(f"test_{secrets.token_hex(6)}"), Settings.from_environment()
    try:
        yield memory
    finally:
        drop_skill(postgres_url, memory.skill)
        drop_group(settings, memory.skill)
