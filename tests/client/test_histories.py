"""The invariants of dreams and erasure, on seeded histories in Postgres.

FORGE_MEMORY_TEST_HISTORIES sets how many are tried.
"""

import os
import random
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from benchmarks.scratch import scratch_memory
from forge_memory.admin.health.verifying import verify
from forge_memory.postgres import lessons
from forge_memory.postgres.packets import ids_in
from tests.client.helpers import dump

pytestmark = pytest.mark.parametrize("seed", range(int(os.environ.get("FORGE_MEMORY_TEST_HISTORIES", "3"))))

START = datetime(2026, 1, 1, tzinfo=UTC)
FIXES = {
    "ant": "chmod 640 /etc/{}.conf",
    "bee": "systemctl restart {}",
    "cow": "systemctl restart {}",
    "dog": "rm /var/{}.lock",
    "elk": "ln -s /opt/{} /srv",
    "fox": "systemctl restart {}",
}
PRIVATE = "fox"


def mark(task):
    """It is in what the task's attempts ran, printed and said, and in no other task's."""
    return f"zq{task}mark"


def ran(command, error=None):
    return {"command": command, "ok": error is None, "output": error or ""}


class History:
    """Tasks that need a shared step, meet shared errors, re-spell their fixes, and get late verdicts."""

    def __init__(self, memory, seed):
        self.memory, self._dice, self._attempts = memory, random.Random(seed), []

    def item(self, task, run=None):
        run = run or self.memory.run({"os": "1"})
        if task == PRIVATE:
            return run.item(task, f"Mend the {task} of {mark(task)}", category=mark(task), user="u")
        return run.item(task, f"Mend the {task}", category="chores")

    def one_more_run(self):
        dice = self._dice
        run = self.memory.run({"os": dice.choice("1112")}, id=f"run-{len(self._attempts)}")
        for task in dice.sample(list(FIXES), dice.randint(2, 5)):
            if dice.random() < 0.5:
                self._try(run, task, commits=False)
            self._try(run, task, commits=True)
        for attempt in dice.sample(self._attempts, dice.randint(0, 2)):
            attempt.verdict(**dice.choice([{"passed": True}, {"passed": False}, {"void": True}]))

    def _try(self, run, task, *, commits):
        dice, own = self._dice, mark(task)
        detours = (
            [ran(f"pytest {own}", "bash: pytest: command not found"), ran(f"python -m pytest {own}")],
            [ran("push", f"Error: the store is closed, see /log/{own}"), ran("open store"), ran("push")],
            [ran("fetch", f"Error: no route to /net/{own}")],
            [ran(f"systemctl restart {task}", "bash: systemctl: command not found")],
            [ran("whoami")],
        )
        actions = [each for detour in detours if dice.random() < 0.2 for each in detour]
        actions.append(ran(dice.choice(("", "", "sudo ")) + FIXES[task].format(task)))
        actions += [ran(f"touch /run/{own}")] if dice.random() < 0.2 else []
        actions += [ran("git add --all")] if commits else []
        passed = None if dice.random() < 0.1 else commits and dice.random() < 0.9
        attempt = self.item(task, run).record(
            actions,
            passed,
            output=f"checked {own}",
            at=START + timedelta(minutes=len(self._attempts)),
            id=f"a{len(self._attempts):03}",
        )
        if dice.random() < 0.25:
            attempt.reflect(f"Check the lock file of the {own} worker first")
        self._attempts.append(attempt)

    def packets(self):
        return {task: self.item(task).recall(error="Error: the store is closed") for task in (*FIXES, "gnu")}


def conclusions(memory):
    """Without ids, which follow the order in which evidence came."""
    with memory._skill.database.transaction(all_users=True) as connection:
        ids = [row.id for row in connection.execute("SELECT id FROM lessons WHERE state ~ 'live|superseded'")]
        found = lessons.by_id(connection, ids)
    return Counter(
        replace(
            each,
            id="",
            aliases=(),
            links=tuple(sorted(link.kind for link in each.links)),
            superseded=tuple(sorted(replace(one, by="") for one in each.superseded)),
        )
        for each in found
    )


def derive_everything_again(memory):
    with memory._skill.database.transaction(all_users=True) as connection:
        connection.execute("UPDATE skill SET dream_version = NULL")
    return memory.dream(graph=False)


def test_dreams_after_each_run_end_where_one_dream_does_and_another_changes_nothing(
    seed, memory, postgres_url
):
    with scratch_memory("once") as once:
        often, seldom = History(memory, seed), History(once, seed)
        for _ in range(5):
            often.one_more_run()
            seldom.one_more_run()
            memory.dream(graph=False)
        once.dream(graph=False)
        assert {each.kind for each in conclusions(memory)} >= {"procedure", "pitfall"}
        assert conclusions(memory) == conclusions(once)
    assert verify(memory._skill, graph=False).damage == []
    before = dump(postgres_url, memory.skill)
    assert derive_everything_again(memory).changes == []
    after = dump(postgres_url, memory.skill)
    # The skill's row says which dream last read whole items.
    assert [table for table in after if after[table] != before[table]] == ["dreams", "skill"]


def test_what_is_private_reaches_nobody_and_what_is_forgotten_leaves_no_copy(seed, memory, postgres_url):
    history, dice, served = History(memory, seed), random.Random(seed), set()
    for _ in range(4):
        history.one_more_run()
        packets = history.packets()
        served.update(id for packet in packets.values() for id in (packet.id, *ids_in(packet)))
        assert mark(PRIVATE) not in str([packet for task, packet in packets.items() if task != PRIVATE])
        ruling = dice.choice(("dream", "dream", "retire", "revert", None))
        if ruling and (dreamt := memory.dream(graph=False)).changes:
            if ruling == "revert":
                memory.revert(dreamt.id)
            elif ruling == "retire":
                memory.retire(dice.choice(dreamt.changes).lesson)
    with memory._skill.database.transaction(user="other") as connection:
        for table in dump(postgres_url, memory.skill):
            assert mark(PRIVATE) not in str(connection.execute(f"TABLE {table}").fetchall()), table

    for task in dice.sample(list(FIXES), 4):
        memory.forget(**{"user": "u"} if task == PRIVATE else {"item": task})
        tables = dump(postgres_url, memory.skill)
        assert [name for name, rows in tables.items() if mark(task) in str(rows)] == []
        assert mark(task) not in str(history.packets())
        assert verify(memory._skill, graph=False).damage == []
    memory.dream(graph=False)
    assert all(memory.why(id).state for id in served)
    assert derive_everything_again(memory).changes == []
