import json
import stat

import pytest

from forge_memory.facts.upkeep import set_retention
from forge_memory.postgres.snapshots import NOT_AS_ROWS
from tests.compatibility import sample
from tests.server.story import NEEDED, WAY_OUT, new_task, stumble

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")


@pytest.fixture
def small_export(command, memory, tmp_path):
    with memory.run() as run:
        run.item("disk", "Free the disk").record(["rm -r /tmp/cache"], passed=True)
    command("export", tmp_path / "skill.jsonl")
    return tmp_path / "skill.jsonl"


def fill_every_table(command, memory, history):
    old = history.run()
    old.rule("fips")
    old.attempt("fips-mode-setup", False, "Reboot first.")
    old.event("ban_added", "reflector", rule_id="fips", pattern="^fips")
    old.stop('{"timestamp": "2026-04-12T19:00:00Z", "event_type": "odd", "data": null}\n')
    command("migrate", *history.arguments)
    with memory.run({"os": "rocky"}) as run:
        disk = run.item("disk", "Free the disk \u2028 🙂")
        attempt = disk.record(["rm -r /tmp/cache"], passed=False)
        attempt.verdict(True, score=0.1)
        attempt.reflect("Clear the cache first.")
        disk.recall()
        dns = run.item("dns", "Restart the resolver")
        dns.record(["touch /etc/resolver/stamp", "systemctl restart resolver"], passed=True)
        memory.dream()
        for _ in range(3):
            with memory.run({"os": "rocky"}) as later:
                later.item("dns").record(["systemctl restart resolver"], passed=True)
        run.item("mail", "Send my mail", user="ann").record(
            [{"tool": "send", "args": {"n": 1e300}}], passed=True
        )
        memory.dream(graph=False)
        run.item("swap", "Add swap").record(["swapon -a"], passed=True)
        memory.revert(memory.dream(graph=False).id)
        memory.teach("Check the quota.", ["quota -s"], category="chores")
        stumble(memory)
        sample.share_a_pitfall_widely(memory)
        memory.dream(graph=False)
        memory.forget(attempt=run.item("gone").record(["true"], passed=True).id)
        run.item("late", "Not dreamt yet").record(["sync"], passed=True)
    facts = memory.facts(user="ann")
    facts.correct(facts.remember("The appointment is on Friday").id, "The appointment is on Thursday")
    facts.forget(facts.remember("The door code is blue").id)
    set_retention(memory._skill, "archived", 30)
    memory.publish(memory.recall("Free the disk").lessons[0].id)
    memory.options(notes=False)


def comparable(tables):
    return {
        name: [json.loads(row) for row in rows] for name, rows in tables.items() if name not in NOT_AS_ROWS
    }


def test_every_table_is_restored_whole(command, other_command, memory, history, tmp_path):
    fill_every_table(command, memory, history)
    original = comparable(command.tables())
    # A new table fails here until it has a row above, or a reason in NOT_AS_ROWS.
    assert [name for name, rows in original.items() if not rows] == ["item_keys"]  # Earlier releases'.
    path = tmp_path / "skill.jsonl.gz"
    assert command("export", path)["rows"] == {name: len(rows) for name, rows in original.items()}
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    other_command("import", path)
    assert comparable(other_command.tables()) == original
    assert not any(other_command("import", path)["added"].values())

    packet = new_task(other_command.memory).recall()
    assert [each.steps for each in packet.requirements] == [["quota -s"], [NEEDED]]
    assert [each.way_out for each in packet.pitfalls] == [[], [WAY_OUT]]

    both = (memory, other_command.memory)
    for each in both:
        with each.run({"os": "rocky"}, id="next") as run:
            run.item("disk").record(["rm -r /tmp/cache"], passed=True, id="again", at="2030-01-01")
    ours, theirs = (each.dream(graph=False) for each in both)
    assert ours == theirs and ours.changes
    assert [each.id for each in other_command.attempts()][-1] == "again"
    assert other_command.memory.facts(user="ann").search("appointment")[0].text.endswith("Thursday")


def test_through_a_pipe(command, other_command, small_export):
    assert other_command("import", "-", stdin=command.run("export").stdout_bytes)["passed"] == 1
    assert other_command.memory.recall("Free the disk").lessons[0].procedure == ["rm -r /tmp/cache"]


def test_a_damaged_export_restores_nothing(other_command, small_export):
    header, *rows = small_export.read_text().splitlines(keepends=True)
    damaged = {
        "cut short": [header, *rows[:-1]],
        "lost or gained": [header, *rows[:-2], rows[-1]],
        "line 3: it is not JSON": [header, rows[0], "{oops\n", *rows[1:]],
        "has no column": [header, *(row.replace('"holdout"', '"hold; out"') for row in rows)],
        "known table": [header, *(row.replace('"table":"runs"', '"table":"pg_class"') for row in rows)],
        "cannot take it": [header, rows[0], *rows],
        "Upgrade Forge Memory": [header.replace('"version": 1', '"version": 2'), *rows],
        "vectors are from": [header.replace('"embedder": "', '"embedder": "other-'), *rows],
    }
    for cause, lines in damaged.items():
        small_export.write_text("".join(lines))
        assert cause in other_command.error("import", small_export)
    assert not any(comparable(other_command.tables()).values())


def test_a_skill_in_use_is_not_overwritten(command, small_export):
    assert "is not empty" in command.error("import", small_export)
