"""`on_outage="continue"`, against a real Postgres behind a line that refuses, hangs or is cut."""

import asyncio
import json
import multiprocessing
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from http.server import ThreadingHTTPServer

import pytest

from benchmarks.faults.proxy import Tripwire
from benchmarks.faults.rig import wait_until
from forge_memory import (
    AccessError,
    AsyncMemory,
    ConflictError,
    InvalidInputError,
    Memory,
    NotFoundError,
    UnavailableError,
)
from forge_memory.postgres.skills import drop_skill
from tests.client.test_endpoints import Endpoint
from tests.outage.helpers import assert_stored_once, every_write, left, rows, spool_of

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")


def test_the_default_is_a_clear_error_and_connections_come_back(skill, line):
    item = Memory(skill).run().item("disk")
    line.become("refusing")
    for call in (item.recall, lambda: item.record("df", passed=True), lambda: Memory(skill)):
        with pytest.raises(UnavailableError, match="forge-memory status"):
            call()
    line.become("open")
    assert item.record("df", passed=True).id
    assert left(skill) == (0, 0)


def test_with_no_outage_it_is_the_plain_client(going_on, plain):
    memory = going_on()
    assert_stored_once(plain, *every_write(memory))
    assert memory.dream().attempts == 1
    assert memory.recall("free the disk").unavailable is None
    with pytest.raises(NotFoundError):
        memory.attempt("nothing")


def test_writes_wait_and_arrive_in_order_with_their_times(going_on, line, plain):
    line.become("refusing")
    began, memory = datetime.now(UTC), going_on()
    written = every_write(memory)
    ended = datetime.now(UTC)
    assert list(plain.attempts()) == []
    with pytest.raises(UnavailableError):
        memory.dream()
    line.become("open")
    wait_until(lambda: left(plain.skill) == (0, 0), "a replay that no call asked for")
    assert_stored_once(plain, *written)
    tables = ("attempts", "verdicts", "reflections", "fact_log", "notes")
    times = "SELECT started_at FROM runs UNION ALL SELECT ended_at FROM runs"
    for (at,) in rows(plain, " UNION ALL ".join([times, *(f"SELECT at FROM {name}" for name in tables)])):
        assert began < at < ended


def test_a_cut_after_every_commit_doubles_nothing(going_on, line, plain):
    memory = going_on()
    send, cuts = memory._backend.link.write, []

    def cut_the_first_commit(*arguments):
        memory.report()  # Catches up.
        line.commits = Tripwire(1)
        result = send(*arguments)
        cuts.append(line.commits.disarm())
        return result

    memory._backend.link.write = cut_the_first_commit
    written = every_write(memory)
    memory.close()
    assert cuts.count(True) >= 10
    assert_stored_once(plain, *written)


def test_a_replayed_write_can_be_retried_as_it_was_first_given(going_on, line, plain):
    def write(memory, output="ok"):
        memory.run(id="r").item("disk").record("df", passed=True, output=output, id="a")
        return memory.facts().remember("The disk is small", id="f")

    memory = going_on()
    line.become("refusing")
    assert write(memory).state == write(memory).state == "spooled"
    line.become("open")
    assert len(list(memory.attempts())) == 1
    assert write(plain).statements == ["f"]
    with pytest.raises(ConflictError):
        write(memory, "other")


def test_a_later_process_replays_what_threads_and_forks_wrote(going_on, line, plain):
    line.become("refusing")
    memory = going_on()
    item = memory.run().item("disk")

    def write(name):
        with ThreadPoolExecutor(3) as threads:
            for thread in "abc":
                threads.submit(lambda t=thread: [item.record("df", id=f"{name}{t}{n}") for n in range(5)])

    children = [multiprocessing.get_context("fork").Process(target=write, args=[name]) for name in "xy"]
    for child in children:
        child.start()
    write("z")
    for child in children:
        child.join()
    memory.close()
    assert left(plain.skill) == (46, 0)
    line.become("open")
    ids = [each.id for each in going_on().attempts()]
    assert len(ids) == 45
    assert sorted(ids, key=lambda id: id[:2]) == sorted(ids)


@pytest.mark.parametrize("state", ["open", "refusing"])
def test_a_rule_keeps_its_scope(going_on, line, plain, state):
    memory = going_on()
    line.become(state)
    everywhere = memory.teach("Take a snapshot first", always=True)
    storage = memory.teach("Ask the on-call engineer", category="storage")
    memory.teach("Never water the cactus", always=False)
    line.become("open")
    memory.report()
    for category, rules in {"storage": [everywhere, storage], "network": [everywhere]}.items():
        packet = plain.run().item(category, category=category).recall()
        assert [each.id for each in packet.requirements] == [each.id for each in rules]


def test_a_plain_lesson_is_spooled_as_an_earlier_release_spools_it(going_on, line, plain):
    line.become("refusing")
    memory = going_on()
    lesson = memory.teach("Check the mounts first", ["findmnt"])
    spool = spool_of(plain.skill)
    [write] = map(spool.read, spool.waiting())
    assert set(write.arguments) == {"text", "procedure", "environment"}
    line.become("open")
    assert memory.why(lesson.id).procedure == ["findmnt"]


def test_recall_says_why_it_is_empty_and_spoils_no_evidence(going_on, line, plain):
    memory = going_on()
    memory.teach("Free the disk by vacuuming the journal")
    item = memory.run().item("disk", "Free the disk")
    served = item.recall()
    held = memory.run(holdout=0.5).item("logs")
    line.become("refusing")
    item.record("first", passed=True)
    packet = item.recall()
    assert (packet.text, packet.tokens, packet.lessons, packet.withheld) == ("", 0, [], False)
    assert "Postgres is unavailable" in packet.unavailable
    assert held.recall().unavailable and memory.recall("disk").unavailable
    context = memory.facts().context("disk")
    assert (context.text, bool(context.unavailable), memory.facts().search("disk")) == ("", True, [])
    held.record("second", passed=True, packet=packet)
    line.become("open")
    memory.report()
    item.record("third", passed=True)
    assert [each.packet for each in plain.attempts()] == [served.id, None, None]
    assert (plain.report().served.items, plain.report().withheld.items) == (0, 0)
    assert "unavailable" in str(plain.why(packet.id))
    assert item.recall().lessons


def test_an_attempt_that_waits_keeps_the_packets_that_were_added_to(going_on, line, plain):
    memory = going_on()
    item = memory.run().item("disk", "Free the disk")
    served = [item.recall().id, item.recall(only_new=True).id]
    line.become("refusing")
    assert item.recall(only_new=True).unavailable
    item.record("vacuum", passed=True)
    line.become("open")
    memory.report()
    assert [each.packets for each in plain.attempts()] == [served]


def test_only_the_first_call_waits_for_a_postgres_that_hangs(going_on, line, plain, monkeypatch):
    memory = going_on()
    item = memory.run().item("disk")
    monkeypatch.setattr(memory._backend.link, "_timeout", 0.7)
    line.become("hanging")
    assert "deadline" in item.recall().unavailable
    with monkeypatch.context() as patch:
        patch.setattr(memory._backend.link, "_ask", None)
        assert item.recall().unavailable
        assert item.record("df", passed=True).id
    assert "deadline" in going_on(timeout=0.3).recall("disk").unavailable
    monkeypatch.setattr(memory._backend.link, "_timeout", 60)
    line.become("open")
    wait_until(lambda: not item.recall().unavailable, "recall to come back")
    assert len(list(memory.attempts())) == 1


def test_an_embedder_that_is_down_is_an_outage_and_a_text_that_it_turns_down_is_not(skill, home, monkeypatch):
    class Choosy(Endpoint):
        def send_response(self, status):
            super().send_response(400 if "Unwelcome" in str(self.server.requests[-1]) else status)

    with ThreadingHTTPServer(("127.0.0.1", 0), Choosy) as endpoint:
        endpoint.requests, endpoint.status, endpoint.body = [], 503, None
        threading.Thread(target=endpoint.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("FORGE_MEMORY_EMBEDDER_URL", f"http://127.0.0.1:{endpoint.server_port}/v1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        with Memory(skill, on_outage="continue", timeout=60) as memory:
            run = memory.run()
            assert "embedding endpoint" in run.item("disk").recall().unavailable
            run.item("odd", "Unwelcome").record("ls", passed=True)
            run.item("disk", "Free the disk").record("df", passed=True)
            assert left(skill) == (3, 0)
            endpoint.status = 200
            with pytest.warns(UserWarning, match="matched only by its words"):
                assert [each.item for each in memory.attempts()] == ["odd", "disk"]
            assert left(skill) == (0, 0)
        endpoint.shutdown()


def test_bad_input_is_refused_and_secrets_are_masked_before_the_spool(going_on, line, home, skill):
    line.become("refusing")
    memory = going_on()
    item, facts = memory.run({"token": "hunter2"}).item("db", "password=hunter2"), memory.facts()
    for call in (
        lambda: item.record([3]),
        lambda: item.record("ls", passed="yes"),
        lambda: item.record("ls", score=0.5),
        lambda: item.recall(limit=-1),
        lambda: memory.attempt("a").verdict(),
        lambda: memory.attempt("a").reflect(" "),
        lambda: memory.run(holdout=2),
        lambda: memory.teach(""),
        lambda: memory.teach("Look first", always="yes"),
        lambda: memory.teach("Look first", category=7),
        lambda: facts.remember("It rains", colour="red"),
        lambda: facts.remember("It rains", at="2999-01-01"),
        lambda: facts.remember_many([{"text": "It rains"}, "It pours"]),
    ):
        with pytest.raises(InvalidInputError):
            call()
    assert facts.remember("ok").state == "rejected"
    assert left(skill) == (1, 0)
    item.record([{"tool": "login", "args": {"password": "hunter2"}}], output="token=hunter2").reflect(
        "Use password=hunter2"
    )
    facts.remember("It is hunter2", key="db.password", value="hunter2")
    memory.teach("Set password=hunter2", ["mysql -phunter2"])
    assert left(skill) == (5, 0)
    for path in [home / "spool", *(home / "spool").rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
        assert path.is_dir() or b"hunter2" not in path.read_bytes()


def test_a_refused_or_damaged_write_is_set_aside_and_blocks_nothing(going_on, line, plain):
    plain.run(id="r").item("disk").record("df", id="taken")
    memory = going_on()
    item = memory.run(id="r").item("disk")
    line.become("refusing")
    item.record("du", id="taken")
    memory.attempt("unknown").verdict(passed=True)
    item.record("ls", id="torn")
    item.record("ls", id="last")
    spool = spool_of(plain.skill)
    torn = sorted((spool.folder / "waiting").iterdir())[2]
    torn.write_bytes(torn.read_bytes()[:50])
    (spool.folder / "draft").write_text('{"format": 1, "ki')
    line.become("open")
    assert [each.id for each in memory.attempts()] == ["taken", "last"]
    for reason, words in zip(
        spool.refused().values(), ("other content", "no attempt", "damaged"), strict=True
    ):
        assert words in reason
    assert not (spool.folder / "draft").exists()


def test_an_attempt_whose_run_conflicts_is_set_aside_and_not_dropped(going_on, line, plain):
    plain.run({"os": "rocky"}, id="nightly")
    memory = going_on()
    line.become("refusing")
    recorded = memory.run({"os": "debian"}, id="nightly").item("disk").record("df", True)
    line.become("open")
    assert list(memory.attempts()) == []
    spool = spool_of(plain.skill)
    assert [spool.read(number).id for number in spool.refused()] == ["nightly", recorded.id]


def test_a_write_of_a_newer_format_waits_for_a_newer_version(going_on, line, plain):
    line.become("refusing")
    memory = going_on()
    memory.run()
    [path] = (spool_of(plain.skill).folder / "waiting").iterdir()
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 2}))
    line.become("open")
    wait_until(lambda: "newer format" in memory.recall("disk").unavailable, "the reason")
    assert left(plain.skill) == (1, 0)


def test_a_full_spool_says_so_and_has_room_again_after_a_replay(going_on, line, plain, monkeypatch):
    monkeypatch.setattr("forge_memory.spool.files.LARGEST_SPOOL", 3 * 4096)
    memory = going_on()
    item = memory.run().item("disk")
    for total in (3, 6):
        line.become("refusing")
        for _ in range(3):
            item.record("df")
        with pytest.raises(UnavailableError, match="limit of 12,288 bytes"):
            item.record("df")
        line.become("open")
        assert len(list(memory.attempts())) == total


@pytest.mark.parametrize("from_this_home", [True, False])
def test_what_is_forgotten_is_not_replayed(going_on, line, plain, home, from_this_home, monkeypatch):
    stored = plain.run().item("old", user="ana").record("ls")
    memory = going_on()
    run = memory.run()
    line.become("refusing")
    attempt = run.item("refund", user="ana").record("ana-private")
    memory.attempt(attempt.id).reflect("ana-private")
    memory.attempt(stored.id).reflect("ana-private")
    memory.facts("ana").remember("It is ana-private")
    run.item("refund", user="bo").record("ls", id="kept")
    if from_this_home:
        assert plain.forget(user="ana", dry_run=True).removed["spooled"] == 3
        assert plain.forget(user="ana").removed["spooled"] == 3
    else:
        monkeypatch.setattr("forge_memory.spool.erasing.spools_under", lambda *_: [])
        plain.forget(user="ana")
    memory.facts("ana").remember("Ana came back")
    line.become("open")
    assert [each.id for each in memory.attempts()] == ["kept"]
    assert [fact.text for fact in plain.facts("ana").list()] == ["Ana came back"]
    assert not [path for path in (home / "spool").rglob("*.*") if b"ana-private" in path.read_bytes()]


@pytest.mark.parametrize("restored", [False, True])
def test_a_skill_made_again_gets_the_old_ones_writes_only_if_restored(
    going_on, line, skill, postgres_url, restored, monkeypatch
):
    going_on().close()
    line.become("refusing")
    with going_on() as earlier:
        earlier.run().item("disk").record("df")
    drop_skill(postgres_url, skill)
    with monkeypatch.context() as patch:
        patch.setenv("FORGE_MEMORY_POSTGRES_URL", postgres_url)
        with Memory(skill)._skill.database.transaction() as connection:
            connection.execute("UPDATE skill SET restored_from = %s", ["an export" if restored else None])
    line.become("open")
    assert len(list(going_on().attempts())) == restored
    assert left(skill) == (0, 0 if restored else 2)


def test_writes_follow_their_skill_to_another_address(going_on, line, skill, postgres_url, monkeypatch):
    memory = going_on()
    line.become("refusing")
    memory.run().item("disk").record("df")
    monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", postgres_url)
    with Memory(skill, on_outage="continue", timeout=60) as moved:
        assert len(list(moved.attempts())) == 1


def test_the_async_client_goes_on_too(skill, line, plain):
    async def work():
        async with AsyncMemory(skill, on_outage="continue", timeout=60) as memory, memory.run() as run:
            assert (await run.item("disk").recall()).unavailable
            await (await run.item("disk").record("df")).verdict(passed=True)
            assert (await memory.facts().remember("The disk is small")).state == "spooled"
            line.become("open")
            return await memory.attempts()

    line.become("refusing")
    assert [each.passed for each in asyncio.run(work())] == [True]


def test_mistakes_in_opening_are_no_outage(skill, home, postgres_url, monkeypatch):
    for options in ({"on_outage": "go"}, {"timeout": 1}, {"on_outage": "continue", "timeout": 0}):
        for client in (Memory, AsyncMemory):
            with pytest.raises(InvalidInputError, match=r"on_outage|timeout"):
                client(skill, **options)
    with pytest.raises(NotFoundError):
        Memory(skill, create=False, on_outage="continue", timeout=60)
    monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", postgres_url.replace("@", "wrong@"))
    with pytest.raises(AccessError):
        Memory(skill, on_outage="continue", timeout=60)
