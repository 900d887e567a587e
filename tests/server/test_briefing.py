"""Pitfalls, requirements, rules and confidence, through the server."""

import asyncio
import math

import pytest

from forge_memory import AsyncMemory, Memory, NotFoundError
from tests.server.story import ERROR, NEEDED, UNLIKE_TASK, WAY_OUT, new_task, stumble
from tests.server.test_mcp import call, over_http

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")

BOBS = " zebrawood"


@pytest.fixture
def remote(server):
    with Memory(url=server.url, token=server.token("admin")) as memory:
        yield memory


def rules(memory, category=None, **environment):
    item = memory.run(environment).item(f"banner-{category}", UNLIKE_TASK, category=category)
    return [each.text for each in item.recall().requirements]


def test_a_packet_without_lessons_crosses_whole(memory, remote):
    pitfall, requirement = stumble(memory)
    packet = new_task(remote).recall()
    assert packet.lessons == []
    assert [(each.id, each.error, each.way_out) for each in packet.pitfalls] == [(pitfall, ERROR, [WAY_OUT])]
    assert [(each.id, each.steps) for each in packet.requirements] == [(requirement, [NEEDED])]
    told = remote.why(packet.id)
    assert told == memory.why(packet.id)
    assert told.packet == packet
    assert [each.confidence for each in told.lessons] == [
        each.confidence for each in (*packet.requirements, *packet.pitfalls)
    ]
    for each in told.lessons:
        assert each.confidence == pytest.approx(math.prod(f.value for f in each.factors), abs=0.001)


def test_a_rule_keeps_its_scope(remote):
    remote.teach("Take a snapshot first.", always=True, environment={"os": "rocky"})
    remote.teach("Ask the on-call engineer.", category="storage")
    remote.teach("Never water the cactus.", always=False)
    assert rules(remote, "storage", os="rocky") == ["Take a snapshot first.", "Ask the on-call engineer."]
    assert rules(remote, "network", os="rocky") == ["Take a snapshot first."]
    assert rules(remote, "network", os="debian") == []


def test_the_async_client_teaches_a_rule(server, memory):
    async def teach():
        async with AsyncMemory(url=server.url, token=server.token("reviewer")) as client:
            await client.teach("Ask the on-call engineer.", category="storage", always=True)

    asyncio.run(teach())
    assert (rules(memory, "storage"), rules(memory, "network")) == (["Ask the on-call engineer."], [])


def test_a_plain_lesson_is_sent_as_an_earlier_server_expects_it(remote):
    sent = []
    remote._backend._wire._client().event_hooks["request"].append(
        lambda request: sent.append(request.content)
    )
    remote.teach("Look before you leap.")
    assert sent == [b'{"text": "Look before you leap.", "procedure": [], "environment": {}}']


def test_mcp_gives_their_ids_and_explains_them(server, memory):
    pitfall, _ = stumble(memory)
    rule = memory.teach("Take a snapshot first.", always=True)

    async def converse():
        async with over_http(server, server.token()) as client:
            recalled = await call(client, "recall", query=UNLIKE_TASK)
            return recalled, await call(client, "why", id=recalled["pitfalls"][0])

    recalled, told = asyncio.run(converse())
    assert (recalled["lessons"], recalled["pitfalls"], recalled["requirements"]) == ([], [pitfall], [rule.id])
    assert ERROR in recalled["text"] and rule.text in recalled["text"]
    assert told["kind"] == "pitfall" and "Confidence: " in told["text"]


def test_mcp_search_finds_a_rule_without_the_graph(server, memory):
    rule = memory.teach("Always take a snapshot first.")
    memory.teach("Never water the cactus.")

    async def search():
        async with over_http(server, server.token()) as client:
            return await call(client, "search", query="take a snapshot")

    assert [each["id"] for each in asyncio.run(search())["lessons"]] == [rule.id]


def test_every_door_gives_one_confidence(server, memory):
    ids = [*stumble(memory), memory.recall("Make the launcher executable").lessons[0].id]
    page = server.client()
    for id in [*ids, memory.teach("Look before you leap.").id]:
        told = memory.why(id)
        shown = page.get(f"/page/skills/{memory.skill}/lesson", params={"id": id}).json()
        assert shown["confidence"] == memory.publish(id).confidence == told.confidence
        assert shown["factors"] == [vars(each) for each in told.factors] != []


def test_one_users_pitfall_reaches_no_other(server, memory):
    pitfall, _ = stumble(memory, BOBS, user="bob")
    bob, ann = (Memory(url=server.url, token=server.token(user=name)) for name in ("bob", "ann"))
    assert [each.id for each in bob.recall(UNLIKE_TASK).pitfalls] == [pitfall]
    assert ann.recall(UNLIKE_TASK).text == ""
    with pytest.raises(NotFoundError):
        ann.why(pitfall)


def test_the_factors_of_a_shared_lesson_tell_nothing_of_private_attempts(server, memory):
    lesson = memory.teach("Wax skis with an iron.", ["iron --wax skis"])
    run = memory.run({"shop": BOBS})
    run.item(f"skis{BOBS}", f"Wax skis{BOBS}", user="bob").record("iron --wax skis", True)
    for number in range(3):
        failed = {"command": "iron --wax skis", "ok": False, "output": f"iron: command not found{BOBS}"}
        run.item(f"skis-{number}", f"Wax skis{BOBS}", user="bob").record([failed], False)
    memory.dream()
    assert BOBS in repr(memory.why(lesson.id))
    ann = Memory(url=server.url, token=server.token(user="ann"))
    packet = ann.recall("Wax skis")
    told = [ann.why(lesson.id), *ann.why(packet.id).lessons]
    assert [(each.kind, bool(each.factors)) for each in told[:2]] == [("taught", True), ("taught", True)]
    assert "steps" not in [factor.name for each in told for factor in each.factors]
    shown = server.client(user="ann").get(f"/page/skills/{memory.skill}/lesson", params={"id": lesson.id})
    assert shown.json()["factors"] and BOBS not in repr([told, shown.text])
