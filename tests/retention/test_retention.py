"""Retention drops packets' content and outputs, and changes nothing that was learned."""

import itertools
import json
import lzma
import secrets

import pytest
from psycopg import sql

from dream.excerpts import DROPPED
from forge_memory import AccessError, ConflictError, InvalidInputError, Memory, NotFoundError
from forge_memory.admin.health.space import check_space
from forge_memory.engine import retention
from forge_memory.postgres import inspecting
from forge_memory.postgres.connections import connect
from forge_memory.postgres.skills import drop_skill
from tests.client.helpers import dump
from tests.postgres.helpers import command
from tests.server.conftest import serving

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")

BULK = "\n".join(f"compiling the zebra module, part {'abcdefgh'[line % 8]}" for line in range(40))
MISSING = "bash: python: command not found"
WEEK = {"keep_packets_days": 7, "keep_outputs_days": 7}
STEPS = [
    {"command": "python build.py", "ok": False, "output": f"{BULK}\n{MISSING}"},
    {"command": "python3 build.py", "ok": True, "output": BULK},
]


def run_sql(memory, query):
    with memory._skill.database.transaction(all_users=True) as connection:
        cursor = connection.execute(query)
        return cursor.fetchall() if cursor.description else None


def age(memory, days=40):
    for table, column in (("attempts", "recorded_at"), ("packets", "at")):
        run_sql(memory, f"UPDATE {table} SET {column} = {column} - interval '{days} days'")


def dream(memory):
    return memory.dream(graph=False)


def derived(memory):
    """Everything that a dream concludes, derived from the attempts with nothing left of earlier dreams."""
    tables = ("lessons", "sources", "trials", "ticks", "steps", "accesses")
    for table in (*tables, "synopses", "lesson_keys", "lesson_vectors"):
        run_sql(memory, f"DELETE FROM {table}")
    run_sql(memory, "UPDATE skill SET dream_version = NULL")
    dream(memory)
    rows = {name: f"SELECT (to_jsonb(t) - 'position')::text FROM {name} t ORDER BY 1" for name in tables}
    return {name: [row[0] for row in run_sql(memory, query)] for name, query in rows.items()}


@pytest.fixture
def used(memory):
    """Its run, which has three attempts that were dreamt and packets before and after, all 40 days old."""
    run = memory.run({"os": "rocky"}, id="night", holdout=0.5)
    for name in ("api", "web", "cli"):
        item = run.item(name, f"Build the {name}")
        item.recall()
        item.record(STEPS, True, output=f"{BULK}\nbuilt", id=name)
        dream(memory)
    age(memory)
    return run


def test_it_is_off_until_it_is_set_and_a_dry_run_sets_nothing(memory, used, postgres_url):
    before = dump(postgres_url, memory.skill)
    due = memory.options(**WEEK, dry_run=True).would_drop
    assert (due.packets, due.attempts, due.output_bytes > 0) == (3, 3, True)
    assert memory.options(keep_outputs_days=41, dry_run=True).would_drop.attempts == 0
    dream(memory)
    assert dump(postgres_url, memory.skill) == before

    flags = ("skill", "options", memory.skill, "--keep-packets-days", "7")
    assert "dreams would now drop the content of 3 packets (about" in command(*flags, "--dry-run")
    assert "Packets are kept for 7 days, and outputs forever." in command(*flags)
    assert memory.options(keep_packets_days="forever").keep_packets_days == "forever"
    for wrong in (0, -1, 1.5, True, "never", 10**9):
        with pytest.raises(InvalidInputError, match='from 1 to 36,500, or "forever"'):
            memory.options(keep_outputs_days=wrong)


def test_lessons_and_reports_stay_and_why_says_what_is_gone(memory, used, postgres_url):
    packet = memory.recall("Build the docs", environment={"os": "rocky"})
    (pitfall,) = packet.pitfalls
    age(memory)

    def told():
        return memory.report(), memory.failures(), memory.runs(), memory.why(pitfall.id).evidence

    before, lessons = told(), derived(memory)
    memory.options(**WEEK)
    assert dream(memory).changes == []
    stored = str(dump(postgres_url, memory.skill))
    assert "zebra" not in stored and "Build the docs" not in stored
    assert told() == before
    assert memory.recall("Build the docs", environment={"os": "rocky"}).text == packet.text

    tombstone = memory.why(packet.id)
    assert f"Packet {packet.id}: dropped, as retention removed its text and its query on" in str(tombstone)
    assert pitfall.id in [each.id for each in tombstone.lessons]
    assert str(memory.why(pitfall.id)).endswith("cut the outputs of 3 attempts down to excerpts.")
    assert str(memory.why("api")).endswith("cut the outputs of 1 attempt down to excerpts.")
    (attempt,) = memory.attempts(item="api")
    assert [each["output"] for each in attempt.actions] == [f"{MISSING}\n{DROPPED}", DROPPED]

    memory.revert("D-2")
    memory.release("D-2")
    assert derived(memory) == lessons

    # A late attempt is still credited with what the packet showed, and an erasure still reaches the packet.
    used.item("docs").record("make docs", True, packet=packet.id, id="late")
    assert pitfall.id in run_sql(memory, "SELECT shown FROM attempts WHERE id = 'late'")[0].shown
    memory.forget(attempt="late")
    assert memory.why(packet.id).state == "forgotten"


def test_what_is_young_or_unread_stays_until_a_dream_has_read_it(memory):
    item = memory.run().item("api")
    waiting = item.record("make", output=BULK, id="no verdict")
    item.record(STEPS, True, id="pending")
    age(memory)
    item.record(STEPS, True, id="young")
    memory.options(**WEEK)

    def dropped():
        return {each.id for each in memory.attempts() if each.outputs_dropped}

    retention.apply_retention(memory._skill)
    assert dropped() == set()
    dream(memory)
    assert dropped() == {"pending"}
    waiting.verdict(passed=False)
    dream(memory)
    assert dropped() == {"pending", "no verdict"}


def test_an_id_that_only_its_packet_explains_still_resolves(memory):
    run = memory.run()
    run.item("api", "Build the api").record(STEPS, True)
    packet = run.item("web", "Build the web").recall(error=MISSING)
    ids = [each.id for each in (*packet.lessons, *packet.pitfalls)]
    age(memory)
    memory.options(**WEEK)
    retention.apply_retention(memory._skill)
    assert ids and memory.why(packet.id).state == "served"
    dream(memory)
    assert {memory.why(id).state for id in ids} == {"live"}


def test_each_dream_drops_a_bounded_number(memory, used, monkeypatch):
    monkeypatch.setattr(retention, "MOST_ATTEMPTS", 2)
    monkeypatch.setattr(retention, "MOST_PACKETS", 2)
    memory.options(**WEEK)
    for left in (1, 0):
        dream(memory)
        due = memory.options(dry_run=True).would_drop
        assert (due.packets, due.attempts) == (left, left)
    command("verify", "--skill", memory.skill, "--no-graph")


def test_a_retry_a_second_import_and_a_restore_bring_nothing_back(memory, used, postgres_url, tmp_path):
    log = tmp_path / "log.jsonl"
    log.write_text(json.dumps({"item": "old", "actions": STEPS, "passed": True, "output": f"{BULK}\nok"}))
    command("import", log, "--skill", memory.skill)
    masked = [*STEPS, "login --password hunter2hunter2"]
    used.item("masked").record(masked, True, id="masked")
    # As if it had been stored under other masks.
    run_sql(memory, "UPDATE attempts SET fingerprint = 'other' WHERE id = 'masked'")
    age(memory)
    memory.options(**WEEK)
    dream(memory)
    before = list(memory.attempts())

    used.item("api").record(STEPS, True, output=f"{BULK}\nbuilt", id="api")
    used.item("masked").record(masked, True, id="masked")
    with pytest.raises(ConflictError):
        used.item("api").record(STEPS, True, output="other", id="api")
    command("import", log, "--skill", memory.skill)
    assert list(memory.attempts()) == before and all(each.outputs_dropped for each in before)

    copy = f"{memory.skill}_copy"
    command("export", tmp_path / "export.jsonl", "--skill", memory.skill)
    try:
        command("import", tmp_path / "export.jsonl", "--skill", copy)
        with Memory(copy) as restored:
            assert list(restored.attempts()) == before
            assert restored.options(dry_run=True) == memory.options(dry_run=True)
            assert restored.why(before[0].packet).state == "dropped"
    finally:
        drop_skill(postgres_url, copy, missing_ok=True)


def test_through_the_server_it_takes_an_admin_and_a_private_packet_stays_private(memory):
    packet = memory.recall("Free the disk", user="ana")
    age(memory)
    with serving(memory.skill, auto_dream=False) as server:
        admin, bo = (
            Memory(url=server.url, token=t) for t in (server.token("admin"), server.token(user="bo"))
        )
        assert admin.options(**WEEK, dry_run=True).would_drop.packets == 1
        with pytest.raises(AccessError):
            bo.options(**WEEK)
        assert admin.options(**WEEK) == memory.options()
        dream(admin)
        assert admin.why(packet.id).state == "dropped"
        with pytest.raises(NotFoundError):
            bo.why(packet.id)


def test_the_space_is_used_again_and_doctor_said_how_much(empty_database, skill):
    """In a database of its own, as another test's open transaction would keep VACUUM from freeing it."""
    memory = Memory(skill)
    item = memory.run().item("api")

    def record():
        for _ in range(10):
            outputs = (secrets.token_hex(1900) for _ in range(40))
            item.record([{"command": "make", "ok": True, "output": each} for each in outputs], True)

    def size():
        with connect(empty_database) as owner:
            table = sql.Identifier(memory.skill, "attempts")
            owner.execute(sql.SQL("VACUUM {}").format(table))
            return owner.execute("SELECT pg_table_size(%s)", [table.as_string(owner)]).fetchone()[0]

    record()
    dream(memory)
    age(memory)
    with inspecting.looking_at(empty_database) as connection:
        space, advice = check_space(connection, memory.skill)
    assert "MB: attempts with their outputs 1." in space.found
    assert advice.found == "off; keeping 30 days would drop the outputs of 10 attempts (about 1.5 MB)"
    before = size()
    memory.options(**WEEK)
    dream(memory)
    size()
    record()
    assert size() < 1.2 * before


@pytest.mark.parametrize(("name", "count"), [("coding", 10), ("sql", 25), ("office", 40)])
def test_real_logs_teach_the_same_after_it(memory, shared_data, tmp_path, name, count):
    with lzma.open(shared_data / "real-work" / f"{name}.jsonl.xz", "rt") as lines:
        (tmp_path / "log.jsonl").write_text("".join(itertools.islice(lines, count)))
    command("import", tmp_path / "log.jsonl", "--skill", memory.skill)
    dream(memory)
    before = derived(memory)
    age(memory)
    memory.options(**WEEK)
    dream(memory)
    assert sum(each.outputs_dropped for each in memory.attempts()) > count / 4
    assert before["lessons"] and derived(memory) == before
