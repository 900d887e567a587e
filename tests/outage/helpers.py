from forge_memory.core.settings import Settings
from forge_memory.spool.files import spools_under


def spool_of(skill):
    [spool] = [each for each in spools_under(Settings.from_environment().home, skill) if any(each.counts())]
    return spool


def left(skill):
    """How many writes wait, and how many were refused."""
    counts = [each.counts() for each in spools_under(Settings.from_environment().home, skill)]
    return sum(waiting for waiting, _ in counts), sum(refused for _, refused in counts)


def rows(memory, query):
    return [tuple(row) for row in memory._skill.database.read(query, all_users=True)]


def every_write(memory):
    with memory.run({"os": "rocky"}, target="vm1", labels={"model": "m"}) as run:
        item = run.item("disk", "Free the disk", environment={"disk": "small"})
        steps = iter(["df -h", {"tool": "vacuum", "args": {"size": "1G"}, "ok": True}])
        attempt = item.record(steps, output="done")
        attempt.verdict(passed=False)
        memory.attempt(attempt.id).verdict(passed=True, score=0.9)
        attempt.reflect("Vacuum the journal.")
    facts = memory.facts("ana")
    fact = facts.remember("The meeting is on Friday", key="day", value="Friday", tags=iter(["work"]))
    facts.correct(fact.id, "The meeting is on Thursday", value="Thursday")
    facts.remember_many({"text": text} for text in ("Ana likes tea", "Ana lives in Oslo"))
    return run, attempt, memory.teach("Check the mounts first", ["findmnt"])


def assert_stored_once(plain, run, attempt, lesson):
    [stored] = plain.attempts()
    assert (stored.id, stored.run, stored.passed, stored.score) == (attempt.id, run.id, True, 0.9)
    assert (stored.environment, stored.target) == ({"os": "rocky", "disk": "small"}, "vm1")
    assert (len(stored.actions), stored.reflections) == (2, ["Vacuum the journal."])
    assert rows(plain, "SELECT passed FROM verdicts ORDER BY seq") == [(False,), (True,)]
    assert rows(plain, "SELECT labels, ended_at IS NOT NULL FROM runs") == [({"model": "m"}, True)]
    assert [(fact.text, fact.state, fact.tags) for fact in plain.facts("ana").list()] == [
        ("The meeting is on Friday", "superseded", ["work"]),
        ("The meeting is on Thursday", "current", ["work"]),
        ("Ana likes tea", "current", []),
        ("Ana lives in Oslo", "current", []),
    ]
    assert rows(plain, "SELECT count(*) FROM fact_log") == [(4,)]
    assert rows(plain, "SELECT lesson_id FROM notes") == [(lesson.id,)]
    assert left(plain.skill) == (0, 0)
