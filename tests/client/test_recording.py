import asyncio
import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from forge_memory import AsyncMemory, ConflictError, InvalidInputError, Memory, NotFoundError
from tests.client.helpers import attempt, dump, procedures, recall


def test_history_reads_back_as_it_was_given(memory):
    actions = ["ls", {"command": "make", "ok": False, "output": "no"}, {"tool": "t", "args": {"a": [1, "é"]}}]
    with memory.run({"os": "a"}, id="r", target="vm") as run:
        item = run.item("A/b'; DROP TABLE attempts; --", "Title", environment={"zone": 3})
        item.record(actions, output="out", at="2026-01-02T03:04:05+01:00").reflect("Hm.")
        run.item(7).record([], passed=True, score=0.5)
    first, second = memory.attempts(run="r")
    assert (first.item, first.actions, first.passed, first.output) == (item.id, actions, None, "out")
    assert (first.environment, first.target, first.reflections) == ({"os": "a", "zone": "3"}, "vm", ["Hm."])
    assert first.at == datetime(2026, 1, 2, 2, 4, 5, tzinfo=UTC)
    assert list(memory.attempts(item=7)) == [second]
    assert (second.passed, second.score) == (True, 0.5)


def test_a_retry_stores_nothing_twice_and_a_reused_id_raises(memory, postgres_url):
    def write(output="ok", passed=False, text="Hm."):
        tried = memory.run({"os": "a"}, id="r").item("t").record(["fix"], True, output=output, id="a")
        tried.verdict(passed, id="v")
        tried.reflect(text, id="x")

    write()
    before = dump(postgres_url, memory.skill)
    write()
    for other in ({"output": "other"}, {"passed": True}, {"text": "Other."}):
        with pytest.raises(ConflictError, match="other content"):
            write(**other)
    with pytest.raises(ConflictError, match="environment"):
        memory.run({"os": "b"}, id="r")
    assert dump(postgres_url, memory.skill) == before


def test_joining_a_run_takes_its_environment_and_the_items_last_packet(memory):
    packet = memory.run({"os": "a"}, id="r").item("t").recall()
    Memory(memory.skill).run(id="r").item("t").record(["fix"], True)
    (stored,) = memory.attempts()
    assert (stored.environment, stored.packet) == ({"os": "a"}, packet.id)


def test_awkward_text_is_cleaned_and_cut_but_never_refused(memory):
    output = "\x1b[31mstart\x00\ud800 " + "word " * 400_000 + "the end"
    attempt(
        memory,
        "t",
        ["fix \x00", {"tool": "t", "args": {"n\x00": float("nan")}}],
        output=output,
        reflection=output,
    )
    (stored,) = memory.attempts()
    assert stored.output.startswith("start\ufffd\ufffd") and stored.output.endswith("the end")
    assert "[CUT]" in stored.output and len(stored.output) <= 20_000
    assert len(memory.dream().changes) == 1
    assert recall(memory, "t", query=output, error=output).lessons


def nested(depth):
    return [nested(depth - 1)] if depth else 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"actions": None}, "actions must be a list"),
        ({"actions": [3]}, r"actions\[0\]"),
        ({"actions": [{"tool": "t", "arguments": {}}]}, "'arguments'"),
        ({"actions": [{"tool": "t", "args": nested(60)}]}, "nested"),
        ({"actions": ["x"] * 5001}, "at most 5000"),
        ({"passed": "false"}, "passed must be"),
        ({"score": 1.5}, "from 0 to 1"),
        ({"score": float("nan")}, "from 0 to 1"),
        ({"passed": None, "score": 1}, "part of a verdict"),
        ({"at": "last week"}, "not a time"),
        ({"id": ""}, "not empty"),
    ],
)
def test_bad_input_names_its_cause_and_stores_nothing(memory, arguments, cause):
    with pytest.raises(InvalidInputError, match=cause):
        memory.run().item("t").record(**{"actions": ["x"], "passed": True} | arguments)
    assert list(memory.attempts()) == []


def test_unknown_ids(memory):
    for call in (memory.attempt, memory.why, memory.revert, memory.retire):
        with pytest.raises(NotFoundError, match="nope"):
            call("nope")
    with pytest.raises(NotFoundError, match="packet"):
        memory.run().item("t").record(["x"], True, packet="nope")
    assert list(memory.attempts()) == []


def test_threads_write_while_dreams_run_and_nothing_is_lost(memory):
    def work(number):
        item = memory.run(id="r").item(f"t{number % 12}", "Mend it")
        item.recall()
        item.record(["fix"], True, id=f"a{number % 40}-{number % 12}")
        return memory.dream(graph=False).attempts if number % 7 == 0 else 0

    with ThreadPoolExecutor(8) as pool:
        dreamt = sum(pool.map(work, [*range(60), *range(60)]))
    assert dreamt + memory.dream().attempts == len(list(memory.attempts())) == 60
    assert memory.why(recall(memory, "t0").lessons[0].id).evidence[0].passes == 12


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_and_its_parent_both_keep_working(memory):
    attempt(memory, "parent", ["one"])
    child = multiprocessing.get_context("fork").Process(target=attempt, args=(memory, "child", ["two"]))
    child.start()
    child.join(60)
    assert child.exitcode == 0
    assert procedures(recall(memory, "child"))[0] == ["two"]


def test_the_async_client_and_the_sync_one_inside_a_loop(skill):
    async def main():
        memory = AsyncMemory(skill)
        async with memory.run(environment={"os": "a"}) as run:
            items = [run.item("a"), await run.item("b")]
            tried = await asyncio.gather(*(item.record([f"fix-{n}"]) for n, item in enumerate(items)))
            await memory.attempt(tried[0].id).verdict(passed=True)
            await tried[0].reflect("Mend it.")
            packet = await items[0].recall()
        assert (await memory.dream()).attempts == 1
        assert (await memory.why(packet.lessons[0].id)).text == "Mend it."
        assert len(await memory.attempts()) == 2
        assert [each.item async for each in memory.attempts(item="b")] == ["b"]
        assert Memory(skill).dream().changes == []

    asyncio.run(main())


def test_the_async_client_offers_everything():
    assert {name for name in dir(Memory) if name[0] != "_"} <= set(dir(AsyncMemory))
