import functools
import gc
import re

import pytest

from forge_memory import InvalidInputError, Memory
from forge_memory.recall import serve
from tests.client.helpers import attempt, dump, procedures, recall

PRIVATE = re.compile("quillfeather|ZK-991", re.IGNORECASE)


def private_history(memory):
    title = "Cancel the flight booking"
    refused = {
        "tool": "cancel",
        "args": {"booking": "ZK-9910"},
        "ok": False,
        "output": "Error: no ZK-9910 here",
    }
    steps = [refused, {"tool": "cancel", "args": {"booking": "ZK-991"}}, "mail -s ZK-991 --to=quillfeather"]
    attempt(
        memory,
        "trip",
        ["call quillfeather"],
        False,
        title=title,
        user="quillfeather",
        reflection="Ask ZK-991.",
    )
    attempt(memory, "trip", steps, user="quillfeather", reflection="Quillfeather wants an email.")
    return title


def test_other_users_get_the_shape_and_nothing_else(memory):
    title = private_history(memory)
    for dreamt in (False, True):
        assert "ZK-991" in recall(memory, "trip", title, user="quillfeather").text
        for packet in (
            recall(memory, "trip", title, user="other", error="Error: no booking here"),
            recall(memory, "trip", title),
            memory.recall(title),
        ):
            assert not PRIVATE.search(f"{packet!r} {memory.why(packet.id)!r}")
            shape = ['cancel({"booking": "<value>"})', "mail -s <value> --to=<value>"]
            assert procedures(packet) == [shape] * dreamt
        memory.dream()
    assert memory.recall("quillfeather ZK-991").lessons == []


def test_private_errors_and_failing_steps_tell_other_users_nothing(memory, settle):
    gone = {"command": "mailer -t ZK-991", "ok": False, "output": "bash: mailer: command not found"}
    attempt(memory, "notify", ["mailer --all"])
    settle()
    before = recall(memory, "notify").text
    for number, fix in enumerate(("chmod 600 a", "rm b.lock", "ln -s c d")):
        item = memory.run().item(f"own-{number}", user="quillfeather")
        item.record([gone, {"command": "post -t ZK-991", "ok": True}, fix], False)
        item.record([fix, "sign quillfeather"], True)
    settle()
    assert "mailer: command not found" in recall(memory, "own-9", user="quillfeather").text
    assert recall(memory, "notify").text == before
    for user in ("other", None):
        packet = recall(memory, "own-9", user=user, error=gone["output"])
        assert (packet.pitfalls, packet.requirements) == ([], [])
        assert not PRIVATE.search(f"{packet!r} {memory.why(packet.id)!r}")


def test_a_query_that_forgets_its_filter_sees_no_private_rows(memory):
    private_history(memory)
    recall(memory, "trip", user="quillfeather")
    memory.dream()
    for user, sees in (("quillfeather", True), ("other", False), (None, False)):
        with memory._skill.database.transaction(user=user) as connection:
            for table in ("items", "attempts", "reflections", "packets", "lessons", "journal", "sources"):
                assert (
                    bool(PRIVATE.search(str(connection.execute(f"SELECT * FROM {table}").fetchall()))) is sees
                )
            assert bool(connection.execute("SELECT FROM trials WHERE user_id IS NOT NULL").rowcount) is sees
    with pytest.raises(InvalidInputError, match="user"):
        memory.run().item("t", user="")


def test_forgetting_a_user_leaves_nothing_in_any_table(memory, postgres_url, settle):
    private_history(memory)
    attempt(memory, "shared", ["keep-me"])
    settle()
    packet = recall(memory, "trip", user="quillfeather")
    before = dump(postgres_url, memory.skill)
    planned = memory.forget(user="quillfeather", dry_run=True)
    assert dump(postgres_url, memory.skill) == before

    receipt = memory.forget(user="quillfeather")
    assert receipt.removed == planned.removed
    assert (receipt.removed["attempts"], receipt.removed["reflections"]) == (2, 2)
    assert not PRIVATE.search(str(dump(postgres_url, memory.skill)))
    assert memory.why(packet.id).state == memory.why(packet.lessons[0].id).state == "forgotten"
    assert recall(memory, "trip", "Cancel the flight booking", user="quillfeather").text == ""
    assert procedures(recall(memory, "shared")) == [["keep-me"]]


@pytest.mark.parametrize("kind", ["item", "attempt"])
def test_a_lesson_is_derived_again_from_what_remains(memory, postgres_url, kind, settle):
    doomed = attempt(
        memory, "purge_quillfeather", ["apt purge quillfeather"], reflection="Purge it, says ZK-991."
    )
    attempt(memory, "purge_redis", ["apt purge redis"])
    settle()
    served = recall(memory, "purge_nano")
    assert "ZK-991" in served.text
    memory.forget(**{kind: doomed.id if kind == "attempt" else "purge_quillfeather"})
    assert not re.search("ZK-991|purge quillfeather", str(dump(postgres_url, memory.skill)))
    memory.dream()
    lesson = memory.why(served.lessons[0].id)
    assert (lesson.procedure, lesson.evidence[0].passes) == (["apt purge redis"], 1)


@pytest.mark.parametrize("origin", ["pass", "reflection", "teaching"])
def test_a_forgotten_lesson_does_not_come_back(memory, postgres_url, origin, settle):
    text = "Ask quillfeather before a restart."
    if origin == "teaching":
        memory.teach(text, ["page ZK-991"])
    else:
        attempt(memory, "restart", ["page ZK-991"] * (origin == "pass"), origin == "pass", reflection=text)
    settle()
    id = recall(memory, "restart", "Ask before a restart").lessons[0].id
    memory.forget(lesson=id)
    memory.dream()
    assert not PRIVATE.search(str(dump(postgres_url, memory.skill)))
    assert memory.why(id).state == "forgotten"
    assert recall(memory, "restart").text == ""


def test_forgetting_reaches_past_versions_and_reverted_dreams(memory, postgres_url):
    doomed = attempt(memory, "t", ["page quillfeather"])
    memory.dream()
    doomed.verdict(False)
    memory.revert(memory.dream().id)
    attempt(memory, "t", ["page ZK-991"])
    memory.revert(memory.dream().id)
    memory.forget(item="t")
    assert not PRIVATE.search(str(dump(postgres_url, memory.skill)))


def test_a_held_pitfall_keeps_no_quote_of_a_forgotten_task(memory, postgres_url):
    def meet(item, name):
        error = {"command": "push", "ok": False, "output": f"Error: the store is closed, see /log/{name}"}
        attempt(memory, item, [error], None)

    meet("first", "another-name")
    memory.dream()
    meet("second", "quillfeather")
    made = memory.dream()
    assert PRIVATE.search(made.changes[0].text)
    memory.revert(made.id)
    memory.forget(item="second")
    assert not PRIVATE.search(str(dump(postgres_url, memory.skill)))
    meet("third", "yet-another-name")
    memory.dream()
    assert memory.why(made.changes[0].lesson).state == "held"
    memory.release(made.id)
    assert memory.why(made.changes[0].lesson).state == "live"


def test_forgetting_empties_every_memo_of_the_process(memory):
    private_history(memory)
    recall(memory, "trip", user="quillfeather")
    memory.dream()
    memory.forget(user="quillfeather")
    kind = type(functools.cache(int))
    memos = [each for each in gc.get_objects() if type(each) is kind]
    ours = [each for each in memos if each.__module__.startswith(("dream", "forge_memory"))]
    assert len(ours) > 20
    assert [each.__qualname__ for each in ours if PRIVATE.search(str(gc.get_referents(each)))] == []


@pytest.mark.parametrize("subject", [{}, {"attempt": "a", "lesson": "b"}])
def test_forget_takes_one_subject(memory, subject):
    with pytest.raises(InvalidInputError, match="one thing"):
        memory.forget(**subject)


def test_a_recall_that_races_an_erasure_neither_serves_nor_logs_it(memory, postgres_url, monkeypatch):
    attempt(memory, "t", ["page quillfeather"], title="Restart the pump")
    build, erasures = serve.within_budget, [lambda: Memory(memory.skill).forget(item="t")]
    monkeypatch.setattr(
        serve,
        "within_budget",
        lambda *given, **named: (erasures and erasures.pop()(), build(*given, **named))[1],
    )
    assert memory.recall("Restart the pump").text == ""
    assert not erasures
    assert not PRIVATE.search(str(dump(postgres_url, memory.skill)))
    with pytest.raises(InvalidInputError, match="cannot be reverted"):
        memory.revert("D-1")
