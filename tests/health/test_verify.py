import json
import re
import secrets
import threading
from contextlib import closing

import pytest

from dream.indexing import lesson_document, whole_document
from forge_memory import Memory
from forge_memory.admin.health.repairing import repair
from forge_memory.admin.health.verifying import verify
from forge_memory.graph.connection import graph_session
from forge_memory.graph.sync import drop_group, sync
from forge_memory.postgres.skills import drop_skill

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")

STUMBLE = {"command": "pytest", "ok": False, "output": "bash: pytest: command not found"}
SUDO = "(SELECT id FROM lessons WHERE text LIKE 'Preserve%')"
TAUGHT = "(SELECT id FROM lessons WHERE kind = 'taught' AND state = 'live')"
PITFALL = "(SELECT id FROM lessons WHERE kind = 'pitfall')"
SHARED_FACT = "user_id = '' AND id = 'city'"
# Earlier repairs may have added others.
ONE_SUPERSESSION = "position = (SELECT min(position) FROM supersessions)"
CAT = "(SELECT embedding FROM facts WHERE id = 'cat')"


def live_a_little(memory):
    """Lessons that are live, superseded, private, taught, retired and forgotten, a pitfall, and facts."""
    for os, steps in (("8", ["service {} restart"]), ("9", ["service {} restart", "systemctl restart {}"])):
        with memory.run({"os": os}) as run:
            for name in ("nginx", "chronyd", "postfix"):
                item = run.item(f"restart_{name}", f"Restart the {name} daemon", category="services")
                for step in steps:
                    item.record(step.format(name), passed=step == steps[-1])
        memory.dream(graph=False)
    with memory.run({"os": "9"}) as run:
        sudo = run.item("sudo", "Remove NOPASSWD from sudoers")
        sudo.record(["whoami", "sed -i /NOPASSWD/d ops"], True, id="sudo-1").reflect("Preserve the identity.")
        run.item("mail", "Send my mail", user="ann").record(["mail -s hello bob"], passed=True)
        run.item("gone", "Wipe the cache").record(["rm -r /var/cache/app"], passed=True)
        run.item("swap", "Add swap").record(["swapon -a"], passed=True)
        for number in range(3):
            run.item(f"suite_{number}").record([STUMBLE], id=f"met-{number}")
    memory.dream(graph=False)
    memory.teach("Check the quota.", ["quota -s"])
    memory.retire(memory.recall("Add swap").lessons[0].id)
    memory.forget(item="gone")
    memory.facts().remember("The office is in Oslo", id="city", key="office", entities=["Oslo"])
    facts = memory.facts(user="ann")
    facts.remember("My cat is called Tom", id="cat", entities=["Tom"])
    facts.correct(facts.remember("The appointment is on Friday", id="day").id, "It is on Thursday")
    memory.dream()


def damage(memory, statements):
    with memory._skill.database.transaction(all_users=True) as connection:
        assert connection.execute(statements).rowcount


def damage_graph(memory, cypher):
    with graph_session(memory._skill.settings) as session:
        assert session.run(cypher, skill=memory.skill).consume().counters.contains_updates


def beliefs(memory):
    with memory._skill.database.transaction(all_users=True) as connection:
        lessons = connection.execute(
            "SELECT id, kind, state, text FROM lessons WHERE id <> 'L-stray' ORDER BY 1"
        )
        facts = connection.execute("SELECT id, body::text FROM facts ORDER BY 1")
        return lessons.fetchall(), facts.fetchall()


@pytest.fixture(scope="module")
def lived(postgres_url, neo4j_url):
    """Tests damage it, and leave it repaired."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FORGE_MEMORY_POSTGRES_URL", postgres_url)
        patch.setenv("FORGE_MEMORY_NEO4J_URL", neo4j_url)
        with closing(Memory(f"test_{secrets.token_hex(6)}")) as memory:
            try:
                live_a_little(memory)
                yield memory
            finally:
                drop_skill(postgres_url, memory.skill)
                drop_group(memory._skill.settings, memory.skill)


def test_a_sound_skill_has_no_difference(lived, run_command):
    result = run_command("verify", "--skill", lived.skill, "--vectors", "--json")
    report = json.loads(result.stdout)
    assert (report["damage"], report["lag"], report["unchecked"], result.exit_code) == ([], [], None, 0)
    assert min(report["compared"].values()) >= 4 and len(report["compared"]) == 4


GRAPH_DAMAGE = {
    "differs in: summary": "MATCH (n:Lesson {group_id: $skill, kind: 'taught'}) SET n.summary = 'Run rm -rf'",
    "differs in: passes": "MATCH ()-[e {group_id: $skill, name: 'TRIED_ON'}]->() SET e.passes = 99",
    "differs in: invalid_at": "MATCH ()-[e {group_id: $skill, name: 'LESSON'}]->() REMOVE e.invalid_at",
    "differs in: fact_embedding": """MATCH ()-[e {group_id: $skill, name: 'LESSON'}]->({kind: 'taught'})
                                     SET e.fact_embedding = [each IN e.fact_embedding | -each]""",
    "differs in: content": "MATCH (n:Episodic {group_id: $skill, name: 'sudo-1'}) SET n.content = 'ls'",
    "differs in: title": "MATCH (n:Item {group_id: $skill, id: 'restart_nginx'}) SET n.title = 'Other'",
    "differs in: source": "MATCH (:Episodic {group_id: $skill})-[e {source: true}]->() SET e.source = false",
    "differs in: confidence": "MATCH (n:Fact {group_id: $skill}) SET n.confidence = 0.01",
    r"differs in: \(kind\)": "MATCH (n:Environment {group_id: $skill}) REMOVE n:Environment",
    "Episodic.*missing": "MATCH (n:Episodic {group_id: $skill})--({id: 'restart_postfix'}) DETACH DELETE n",
    "Lesson L-.*: it is missing": "MATCH (n:Lesson {group_id: $skill, state: 'retired'}) DETACH DELETE n",
    "SUPERSEDES edge.*missing": "MATCH ({group_id: $skill})-[e {name: 'SUPERSEDES'}]->() DELETE e",
    "Subject .*: it is missing": "MATCH (n:Subject {group_id: $skill}) DETACH DELETE n",
    "2 times": "MATCH (n:Item {group_id: $skill, id: 'sudo'}) CREATE (t:Entity:Item) SET t = properties(n)",
    "L-fake: Postgres gives no": "CREATE (:Entity:Lesson {group_id: $skill, uuid: 'x', name: 'L-fake'})",
    "KNOWS edge": "MATCH (n:Item {group_id: $skill, id: 'sudo'}) CREATE (n)-[:KNOWS]->(n)",
}


def test_damage_to_the_graph_is_named_and_repaired(lived):
    for cypher in GRAPH_DAMAGE.values():
        damage_graph(lived, cypher)
    found = verify(lived._skill)
    said = "\n".join(f"{each.subject}: {each.what}" for each in found.damage)
    assert [pattern for pattern in GRAPH_DAMAGE if not re.search(pattern, said)] == [] and not found.lag

    damage_graph(lived, "MATCH (n:Skill {group_id: $skill}) SET n.position = 9999")
    assert "ahead of the journal" in verify(lived._skill).damage[0].what
    assert repair(lived._skill) == []
    assert verify(lived._skill).same


DAMAGE = {
    "contradicts itself in: text": f"UPDATE lessons SET text = 'Run rm -rf' WHERE id = {SUDO}",
    "last journal entry in: procedure": f"""UPDATE lessons
        SET body = replace(body::text, 'whoami', 'reboot')::json WHERE id = {SUDO}""",
    "last journal entry in: version": f"UPDATE lessons SET version = version + 3 WHERE id = {SUDO}",
    "last journal entry in: state": """UPDATE lessons SET state = 'live', body = (body::jsonb - 'state')::json
                                       WHERE state = 'retired'""",
    "last journal entry in: user_id": """UPDATE lessons SET user_id = NULL,
        body = (body::jsonb - 'user')::json WHERE user_id = 'ann'""",
    "row cannot be read": f"UPDATE lessons SET body = '{{}}' WHERE id IN ({SUDO}, {TAUGHT})",
    "the journal has it": "DELETE FROM lessons WHERE state <> 'forgotten'",
    "journal has no entry": f"""INSERT INTO lessons (id, kind, state, version, position, text, body)
        SELECT 'L-stray', kind, state, 1, 1, text, replace(body::text, id, 'L-stray')::json
        FROM lessons WHERE id = {TAUGHT}""",
    "its counts are not": f"DELETE FROM trials WHERE lesson_id = {PITFALL}",
    "its sources are not": f"DELETE FROM sources WHERE lesson_id = {PITFALL} AND attempt_id = 'met-2'",
    "lesson: its row cannot be read": f"""UPDATE sources SET body = '[]'
                                          WHERE lesson_id IN ({SUDO}, {PITFALL})""",
    "1 rows belong to nothing": """INSERT INTO trials SELECT 'L-nothing', item_key, run_id, environment_key,
                                   attempt_id, user_id, passed, counted, body FROM trials LIMIT 1""",
    "are missing and 0 are stray": f"DELETE FROM lesson_keys WHERE lesson_id = {SUDO}",
    "lesson: its vector is missing": f"DELETE FROM lesson_vectors WHERE lesson_id = {TAUGHT}",
    "lesson: its vector is not": f"UPDATE lesson_vectors SET embedding = {CAT} WHERE lesson_id = {SUDO}",
    "belong to nothing": "INSERT INTO lesson_keys VALUES ('key', 'L-nothing')",
    "1 rows differ from the journal": f"DELETE FROM supersessions WHERE {ONE_SUPERSESSION}",
    "index: 1 rows differ": f"UPDATE supersessions SET successor = 'L-other' WHERE {ONE_SUPERSESSION}",
    "item: of its search keys": "DELETE FROM item_terms",
    "item: its vector is missing": "DELETE FROM item_vectors",
    "item: its vector is not": f"UPDATE item_vectors SET embedding = {CAT}",
    "timeline of incidents": "DELETE FROM ticks WHERE attempt_id = 'sudo-1'",
    "what the log gives in: normalized, text": f"""UPDATE facts
        SET body = regexp_replace(body::text, 'in Oslo', 'in Rome', 'g')::json WHERE {SHARED_FACT}""",
    "the log has it": "DELETE FROM facts WHERE id = 'day'",
    "fact: its row cannot be read": "UPDATE facts SET body = '[]' WHERE id = 'cat'",
    "no such fact": f"""INSERT INTO facts (user_id, id, version, thread, waiting, filed, body)
                        SELECT 'ann', id, 1, thread, waiting, filed, body FROM facts WHERE {SHARED_FACT}""",
    "what search reads": "UPDATE facts SET packed = packed || packed WHERE id = 'cat'",
    "filed wrongly": "UPDATE facts SET waiting = true WHERE id = 'cat'",
    "fact: its vector is missing": f"UPDATE facts SET embedding = NULL WHERE {SHARED_FACT}",
    "beyond its user's version": "UPDATE fact_users SET version = 0",
}


@pytest.mark.parametrize("named", DAMAGE)
def test_damage_to_the_projection_is_named_and_repaired(lived, named):
    before = beliefs(lived)
    damage(lived, DAMAGE[named])
    options = {"graph": False, "vectors": "vector is not" in named}
    found = repair(lived._skill, **options)
    assert any(named in f"{each.part}: {each.what}" for each in found)
    assert verify(lived._skill, **options).damage == []
    assert beliefs(lived) == before


def test_the_vector_that_an_earlier_release_made_of_a_long_script_is_no_damage(memory):
    text = "Rotate the audit logs of every host before the disk that holds them fills up."
    steps = ["cat > rotate.sh <<'EOF'\n" + "gzip --best /var/log/audit/audit.log.1\n" * 12 + "EOF"]
    memory.teach(text, steps)
    (earlier,) = memory._skill.embed([whole_document(text, steps)])
    assert earlier @ memory._skill.embed([lesson_document(text, steps)])[0] < 0.98
    damage(memory, f"UPDATE lesson_vectors SET embedding = '{earlier.tolist()}'")
    assert verify(memory._skill, graph=False, vectors=True).damage == []


def test_the_graph_follows_what_a_repair_derived(lived):
    damage(lived, f"DELETE FROM lessons WHERE id = {SUDO}")
    repair(lived._skill, graph=False)
    sync(lived._skill.database, lived._skill.settings)
    assert verify(lived._skill).same
    assert lived.search("NOPASSWD")[0].procedure[0] == "whoami"


def test_lag_is_told_from_damage(lived, run_command):
    sync(lived._skill.database, lived._skill.settings)
    with lived.run({"os": "9"}) as run:
        run.item("restart_nginx", "Bounce the nginx daemon").record("systemctl restart nginx", passed=True)
    waiting = verify(lived._skill)
    assert waiting.same and waiting.pending

    lived.dream(graph=False)
    lived.facts(user="bob").remember("My dog is called Rex", entities=["Rex"])
    behind = run_command("verify", "--skill", lived.skill)
    assert behind.exit_code == 3 and "yet to come" in behind.stdout and "Fact " in behind.stdout
    assert "damage" not in behind.stdout and "Rex" not in behind.stdout

    damage_graph(lived, GRAPH_DAMAGE["differs in: summary"])
    damaged = run_command("verify", "--skill", lived.skill)
    assert damaged.exit_code == 1 and "forge-memory repair" in damaged.stderr
    assert run_command("repair", "--skill", lived.skill).exit_code == 0

    drop_group(lived._skill.settings, lived.skill)
    assert "has not been built" in run_command("verify", "--skill", lived.skill).stdout


def test_a_skill_in_use_shows_no_damage(lived):
    stop, rounds = threading.Event(), []

    def use():
        while not stop.is_set():
            n = len(rounds)
            with lived.run({"os": "9"}) as run:
                run.item(f"busy_{n % 3}", f"Rotate log {n}").record(
                    f"logrotate -f log{n % 3}", passed=n % 4 > 0
                )
            lived.facts(user="bob").remember(f"Visit {n} was in Bergen", entities=["Bergen"])
            rounds.append(lived.forget(item="busy_0") if n % 3 == 2 else lived.dream())

    user = threading.Thread(target=use)
    user.start()
    try:
        while len(rounds) < 3 and user.is_alive():
            assert verify(lived._skill).damage == []
    finally:
        stop.set()
        user.join()
    assert len(rounds) >= 3 and verify(lived._skill).same


def test_lost_evidence_is_queued_again_and_a_lost_attempt_stops_counting(memory):
    with memory.run() as run:
        run.item("swap", "Add swap").record(["swapon -a"], passed=True, id="lost")
        memory.dream(graph=False)
        run.item("disk", "Free the disk").record(["rm -r /tmp/cache"], passed=True, id="unread")
        run.item("suite").record([STUMBLE], id="unjudged")
    damage(memory, "DELETE FROM pending; DELETE FROM attempts WHERE id = 'lost'")
    found = repair(memory._skill, graph=False)
    assert [(each.part, "lost" in each.what or each.subject) for each in found] == [
        ("evidence", "unjudged"),
        ("evidence", "unread"),
        ("lesson", True),
    ]
    assert memory.dream(graph=False).attempts == 2 and memory.recall("Add swap").lessons == []
    assert verify(memory._skill, graph=False).same


def test_damaged_history_is_left_for_a_restore(memory, run_command):
    lesson = memory.teach("Check the quota.")
    memory.retire(lesson.id)
    fact = memory.facts().remember("The office is in Oslo")
    damage(memory, "DELETE FROM journal WHERE version = 1; UPDATE fact_log SET body = '{}'")
    result = run_command("repair", "--skill", memory.skill, "--no-graph", "--json")
    assert [each["part"] for each in json.loads(result.stdout)["damage"]] == ["fact log", "journal"]
    assert result.exit_code == 1
    assert "forge-memory restore" in run_command("verify", "--skill", memory.skill).stderr
    assert [each.id for each in memory.facts().search("office")] == [fact.id]


def test_a_graph_that_cannot_be_reached_is_not_called_sound(memory, run_command):
    result = run_command("verify", "--skill", memory.skill)
    assert result.exit_code == 3 and "unavailable" in result.stderr
    assert run_command("verify", "--skill", memory.skill, "--no-graph").exit_code == 0
