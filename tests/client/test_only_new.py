"""A later recall in one attempt, and the attempt's packets."""

import asyncio

import pytest

from forge_memory import AsyncMemory, InvalidInputError, Lesson, Note, Packet
from forge_memory.recall.budget import within_budget
from forge_memory.recall.repeats import without_repeats
from tests.client.helpers import attempt, dump, failed, procedures
from tests.client.test_notes import BOOK, SHOP, STAFF, learn
from tests.client.test_workflows import invites
from tests.server.story import ERROR, WAY_OUT, new_task, stumble


@pytest.fixture
def item(memory):
    """Its first packet has a note on books, and asking about wages brings another."""
    learn(memory, BOOK, STAFF)
    return memory.run(SHOP, id="today").item("new", "Which book is dearest?")


def answers(packet):
    return [each.answer for each in packet.notes]


def test_it_leaves_out_what_this_attempt_was_served(memory, item):
    first = item.recall(only_new=True)
    second = item.recall("wage", only_new=True)
    assert (answers(first), answers(second)) == (["book_id, title, ListPrice"], ["name, wage"])
    assert "ListPrice" not in second.text and len(item.recall("wage").notes) == 2
    assert str(memory.why(second.id)).startswith(f"Packet {second.id}: served, as an addition to {first.id}.")
    last = item.recall("wage", only_new=True)
    assert (last.text, last.tokens) == ("", 0) and "nothing new applied" in str(memory.why(last.id))


def test_other_attempts_items_and_runs_start_afresh(memory, item):
    first = item.recall()
    others = memory.run(SHOP).item("new"), memory.run(SHOP, id="today").item("twin", "Which book is dearest?")
    assert [answers(each.recall(only_new=True)) for each in others] == [answers(first)] * 2
    item.record("guess", False, at="2020-01-01T00:00:00Z")
    assert answers(item.recall(only_new=True)) == answers(first)


def test_the_room_goes_to_new_parts(item):
    room = item.recall().tokens
    assert answers(item.recall("book and wage", max_tokens=room)) == ["book_id, title, ListPrice"]
    assert answers(item.recall("book and wage", max_tokens=room, only_new=True)) == ["name, wage"]


def test_a_lesson_that_came_without_its_steps_comes_whole_or_not_at_all(memory):
    script = "cat > site.conf <<'EOF'\n" + "".join(f"option_{n} = {n}\n" for n in range(60)) + "EOF"
    attempt(memory, "site", [script])
    item = memory.run().item("site")
    assert [each.omitted for each in item.recall(max_tokens=100).lessons] == [True]
    assert item.recall(max_tokens=100, only_new=True).text == ""
    assert procedures(item.recall(max_tokens=2000, only_new=True)) == [[script]]
    assert item.recall(max_tokens=100, only_new=True).lessons == []


def test_a_repeat_without_steps_takes_no_room():
    def packet(**parts):
        return Packet(**{"id": "P", "text": "", "tokens": 0, "lessons": [], "dead_ends": []} | parts)

    def fit(parts):
        return within_budget(parts, 60, {"N": 0.01})

    lesson = Lesson(id="L", text="Write it out", procedure=["word " * 200], confidence=0.9)
    whole = packet(lessons=[lesson], notes=[Note(id="N", read="ls", answer="docs, " * 8, tasks=2)])
    first = fit(whole)
    assert (len(first.lessons), first.notes) == (1, [])
    second = without_repeats(whole, [first], fit)
    assert (second.lessons, second.notes) == ([], whole.notes)


def test_requirements_pitfalls_and_dead_ends_come_once(memory):
    stumble(memory)
    item = new_task(memory)
    item.record([failed("rm banner.txt", "rm: Permission denied")], False)
    first = item.recall()
    assert first.requirements and first.dead_ends and first.pitfalls[0].way_out == [WAY_OUT]
    assert item.recall(error=ERROR, only_new=True).text == ""
    assert procedures(item.recall(error=ERROR)) == [[WAY_OUT]]


def test_a_workflow_comes_once(memory):
    invites(memory, "Ann", "Bob", "Cem")
    item = memory.run().item("new", "Book a meeting with Dana tomorrow")
    assert item.recall().workflows
    later = item.recall("as for Cem", only_new=True)
    assert (later.workflows, later.lessons) == ([], [])


def test_an_attempt_keeps_its_own_packets(memory, item):
    first, second = item.recall().id, item.recall("wage").id
    item.record("guess", False)
    item.record("guess again", False)
    third, fourth = item.recall().id, item.recall().id
    item.record("look it up", False, packet=third)
    fifth, sixth = item.recall().id, item.recall("wage", only_new=True).id
    item.recall()
    item.record("look again", True, packet=sixth)
    kept = [(each.packet, each.packets) for each in memory.attempts(item="new")]
    assert kept == [(second, [first, second]), (second, [second]), (third, [third]), (sixth, [fifth, sixth])]
    assert fourth not in str(kept)


@pytest.mark.parametrize(("names_the_last", "passes"), [(False, 1), (True, 0)])
def test_advice_from_an_earlier_packet_is_credited(memory, names_the_last, passes):
    advice = memory.teach("When the disk is full, look at the journal.")
    item = memory.run().item("disk", "The disk is full")
    assert [each.id for each in item.recall().lessons] == [advice.id]
    last = item.recall(limit=0)
    item.record("journalctl --vacuum-size=1G", True, packet=last if names_the_last else None)
    memory.dream(graph=False)
    assert sum(each.passes for each in memory.why(advice.id).evidence) == passes


def test_a_retry_after_another_recall_stores_nothing_new(memory, item):
    first = item.recall().id
    item.record("guess", True, id="once")
    item.recall()
    item.record("guess", True, id="once")
    assert [each.packets for each in memory.attempts(item="new")] == [[first]]


def test_all_its_packets_go_with_it(memory, item, postgres_url):
    ids = [item.recall("for kowalski").id, item.recall("and nowak", only_new=True).id]
    elsewhere = memory.run().item("other")
    memory.forget(attempt=elsewhere.record("guess", True, packet=ids[-1]).id)
    assert [memory.why(id).state for id in ids] == ["forgotten"] * 2
    assert "kowalski" not in str(dump(postgres_url, memory.skill))


def test_the_async_client_asks_for_it_too(memory, item):
    async def ask():
        async with AsyncMemory(memory.skill) as client:
            return await client.run(id="today").item("new").recall("wage", only_new=True)

    item.recall()
    assert answers(asyncio.run(ask())) == ["name, wage"]
    with pytest.raises(InvalidInputError, match="only_new"):
        item.recall(only_new="yes")
