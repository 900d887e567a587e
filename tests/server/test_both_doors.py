"""The same behaviour, results and errors in process and through the server."""

import asyncio
import os
import pwd
import secrets
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from pathlib import Path

import numpy
import pytest

import forge_memory
from forge_memory import AsyncMemory, ForgeMemoryError, Memory, Receipt
from forge_memory.engine.requests.runs import ListAttempts

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")


@pytest.fixture(scope="module")
def remote(shared_server):
    with Memory(url=shared_server.url, token=shared_server.token("admin")) as memory:
        yield memory


@pytest.fixture(params=["operator", "remote"])
def door(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def name():
    """Unique, and awkward in a URL."""
    return f"{secrets.token_hex(4)}/../ü ?#%"


def test_a_pass_becomes_a_lesson_that_can_be_explained_reverted_and_erased(door, name):
    tool = f"mend{secrets.token_hex(3)}"
    with door.run({"os": "rocky"}, id=name, target="vm1") as run:
        item = run.item(name, f"Repair the {tool} service")
        item.record([f"{tool} --gently"], False, output="still broken")
        attempt = item.record(["whoami", f"{tool} --hard"], True, score=0.9)
        attempt.reflect("Check who you are first.")
        packet = item.recall()
    lesson = packet.lessons[0]
    assert lesson.procedure == ["whoami", f"{tool} --hard"]
    assert [each.action for each in packet.dead_ends] == [f"{tool} --gently"]
    assert door.why(packet.id).packet == packet
    assert door.dream(dry_run=True).dry_run
    report = door.dream()
    assert lesson.id in [change.lesson for change in report.changes]
    assert attempt.id in str(door.why(lesson.id))
    door.revert(report.id)
    assert lesson.id not in [each.id for each in item.recall().lessons]
    door.release(report.id)
    assert door.recall(f"Repair the {tool} service").lessons[0].id == lesson.id
    assert door.forget(item=name).removed["attempts"] == 2
    assert list(door.attempts(item=name)) == []


def test_late_verdicts_and_retries(door, name):
    item = door.run().item(name)
    for _ in range(2):
        item.record({"tool": "open", "args": {"path": Path("/etc")}}, id=name, at=date(2026, 1, 2))
    door.attempt(name).verdict(numpy.True_, score=numpy.float32(0.5), verified=False)
    (stored,) = door.attempts(item=name)
    assert stored.actions == [{"tool": "open", "args": {"path": "/etc"}}]
    assert (stored.passed, stored.score, stored.verified) == (True, 0.5, False)
    assert stored.at == datetime(2026, 1, 2, tzinfo=UTC)
    door.attempt(name).verdict(void=True)
    assert next(door.attempts(item=name)).void


def test_odd_values_are_cleaned_alike(door):
    id = uuid.uuid4()
    door.run({"cores": 2}).item(id).record((step for step in ["a\0b", "\ud800"]), 1, output=b"\xff\x1b[0mok")
    (stored,) = door.attempts(item=id)
    assert (stored.actions, stored.output) == (["a\ufffdb", "\ufffd"], "\ufffdok")
    assert (stored.item, stored.environment) == (str(id), {"cores": "2"})


def test_teaching_sharing_and_retiring(door, name):
    lesson = door.teach(f"Drain the {name} node first.", ["kubectl drain node"])
    assert door.publish(lesson.id) in door.published(skills=[door.skill])
    door.withdraw(lesson.id)
    assert door.published(skills=door.skill) == []
    door.retire(lesson.id, "obsolete")
    assert door.why(lesson.id).state == "retired"


def test_facts(door, name):
    facts = door.facts(user=name)
    friday = facts.remember("The appointment is on Friday", key="day", value="Friday", tags={"health"})
    thursday = facts.correct(friday.id, "The appointment is on Thursday", value="Thursday")
    rome, noise = facts.remember_many(
        iter([{"text": "I live in Rome", "value": date(2020, 1, 1)}, {"text": ""}])
    )
    assert (rome.value, noise.state) == ("2020-01-01", "rejected")
    assert [each.id for each in facts.search("appointment", tag="health")] == [thursday.id]
    assert "Thursday" in facts.context("when is the appointment?").text
    assert facts.why(friday.id).state == "superseded"
    assert facts.confirm(rome.id).verified
    assert facts.mark_useful(rome.id).uses == 1
    assert facts.link(rome.id, "causes", thursday.id).links[0].to == thursday.id
    assert [facts.archive(rome.id).state, facts.restore(rome.id).state] == ["archived", "current"]
    assert isinstance(facts.forget(rome.id), Receipt)
    assert [each.id for each in facts.list("current")] == [thursday.id]
    assert facts.audit(limit=1)[0].action == "forget"


def test_the_gate(door, name):
    gated, facts = door.facts(name, agent="bot", gate=True), door.facts(name)
    tea, cats = gated.remember("I like green tea"), gated.remember("I have two cats")
    assert [each.id for each in door.inbox(user=name)] == [tea.id, cats.id]
    assert facts.reject(cats.id, "no").state == "rejected"
    kept = facts.approve(tea.id)
    assert isinstance(facts.approve(gated.forget(kept.id).id), Receipt)


def test_both_read_the_same_records(operator, remote, name, monkeypatch):
    monkeypatch.setitem(ListAttempts.arguments, "limit", ListAttempts.arguments["limit"]._replace(default=7))
    run = remote.run({"os": "rocky"}, holdout=0.0)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: run.item(name).record(f"echo {n}"), range(20)))
    lesson, fact = remote.teach("Look before you leap.", ["ls"]), remote.facts(name).remember("I am tall")
    assert len(list(remote.attempts(run=run.id))) == 20
    for read in (
        lambda memory: list(memory.attempts(run=run.id)),
        lambda memory: memory.why(lesson.id),
        lambda memory: memory.report(),
        lambda memory: memory.facts(name).why(fact.id).events,
    ):
        assert read(remote) == read(operator)


MISTAKES = {
    "holdout": lambda m: m.run(holdout=2),
    "environment": lambda m: m.run("linux"),
    "other environment": lambda m: (m.run({"os": "a"}, id="joined"), m.run({"os": "b"}, id="joined")),
    "item id": lambda m: m.run().item(""),
    "passed": lambda m: m.run().item("i").record("ls", "false"),
    "nan": lambda m: m.run().item("i").record("ls", True, score=float("nan")),
    "actions": lambda m: m.run().item("i").record({"ls"}, True),
    "time": lambda m: m.run().item("i").record("ls", at="yesterday"),
    "packet": lambda m: m.run().item("i").record("ls", packet="P-missing"),
    "reused id": lambda m: [m.run(id="r").item("i").record(step, id="once") for step in "ab"],
    "no verdict": lambda m: m.run().item("i").record("ls").verdict(),
    "empty reflection": lambda m: m.run().item("i").record("ls").reflect(" "),
    "attempt": lambda m: m.attempt("A-0"),
    "query": lambda m: m.recall(7),
    "limit": lambda m: m.recall("q", limit=-1),
    "user": lambda m: m.attempts(user=""),
    "why": lambda m: m.why("L-0"),
    "surrogate": lambda m: m.why("\ud800"),
    "revert": lambda m: m.revert("D-999"),
    "teach": lambda m: m.teach(""),
    "always": lambda m: m.teach("Look first.", always="yes"),
    "category": lambda m: m.teach("Look first.", category=7),
    "retire": lambda m: m.retire("L-0"),
    "forget": lambda m: m.forget(),
    "publish": lambda m: m.publish("L-0"),
    "skills": lambda m: m.published(skills=["a b"]),
    "fact field": lambda m: m.facts().remember("I am tall", colour="red"),
    "basis": lambda m: m.facts().remember("I am tall", basis="rumour"),
    "batch": lambda m: m.facts().remember_many([{"text": "I am tall"}, "short"]),
    "not a batch": lambda m: m.facts().remember_many("I am tall"),
    "state": lambda m: m.facts().list("happy"),
    "fact": lambda m: m.facts().correct("F-0", "I am short"),
    "gated": lambda m: m.facts(gate=True).approve("F-0"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_raises_the_same_error(operator, remote, mistake):
    errors = []
    for memory in (operator, remote):
        with pytest.raises(ForgeMemoryError) as raised:
            MISTAKES[mistake](memory)
        errors.append((raised.type, str(raised.value)))
    assert errors[0] == errors[1]


def test_lessons_are_searched_through_the_graph(graph_memory, serve):
    lesson = graph_memory.teach("Validate sudoers with visudo.", ["visudo -c"])
    with serve(graph_memory.skill) as server, Memory(url=server.url, token=server.token()) as remote:
        assert remote.search("sudoers") == graph_memory.search("sudoers") == [lesson]


def test_the_async_client(shared_server, name):
    async def work():
        async with AsyncMemory(url=shared_server.url, token=shared_server.token()) as memory:
            async with memory.run() as run:
                item = run.item(name, "Rotate the logs")
                await (await item.record("logrotate -f")).verdict(True)
                assert (await item.recall()).lessons[0].procedure == ["logrotate -f"]
            assert (await memory.facts(name).remember("I live in Oslo")).state == "current"
            return memory.skill, [each.passed async for each in memory.attempts(item=name)]

    assert asyncio.run(work()) == (shared_server.skill, [True])


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_the_remote_client_works_after_a_fork(remote, name):
    item = remote.run().item(name)
    if (child := os.fork()) == 0:
        try:
            item.record("echo child")
        finally:
            os._exit(0)
    item.record("echo parent")
    os.waitpid(child, 0)
    assert sorted(each.actions[0] for each in remote.attempts(item=name)) == ["echo child", "echo parent"]


def test_failures_to_connect_say_why(shared_server, closed_port):
    url, token = shared_server.url, shared_server.token(skills=["one", "two"])
    for arguments, error, words in (
        ({"url": url}, "InvalidInputError", "give the token"),
        ({"token": token}, "InvalidInputError", "url too"),
        ({"url": "localhost", "token": token}, "InvalidInputError", "url must be"),
        ({"url": url, "token": token}, "InvalidInputError", "Name one"),
        ({"url": url, "token": "stale"}, "AccessError", "revoked"),
        ({"url": url, "token": token, "skill": "three"}, "AccessError", "does not reach"),
        ({"url": url, "token": token, "skill": "one", "create": False}, "NotFoundError", "no skill"),
        ({"url": f"http://127.0.0.1:{closed_port}", "token": token}, "UnavailableError", "did not answer"),
    ):
        with pytest.raises(getattr(forge_memory, error), match=words):
            Memory(**arguments)


def test_a_client_of_a_server_needs_no_home_folder(shared_server, monkeypatch):
    """As in a container that runs under a user id with no account."""
    for name in ("HOME", "FORGE_MEMORY_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    facts = Memory(url=shared_server.url, token=shared_server.token()).facts("homeless")
    assert facts.forget(facts.remember("The tent is green").id).removed["facts"] == 1


def test_a_facts_dry_run_may_be_spelled_as_text_over_rest(operator, shared_server):
    fact, http = operator.facts().remember("The kite is blue"), shared_server.client()
    answers = [
        http.post(f"/v1/skills/{operator.skill}/facts/forget", json={"id": fact.id, "dry_run": given})
        for given in ("true", "perhaps", None, "false")
    ]
    assert [each.json().get("dry_run", each.status_code) for each in answers] == [True, 422, 422, False]


def test_the_async_client_calls_a_method_that_was_wrapped_later(operator, monkeypatch):
    monkeypatch.setattr(Memory, "recall", lambda self, query: f"wrapped {query}")
    assert asyncio.run(AsyncMemory(operator.skill).recall("disk")) == "wrapped disk"
