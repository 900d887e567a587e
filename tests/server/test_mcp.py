"""The official MCP client, on both transports."""

import asyncio
import os
import secrets
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")

TOOLS = {
    "recall": "query error item environment limit max_tokens only_new",
    "record": "task actions passed output reflection item environment packet id",
    "remember": "text key value corrects valid_from valid_until tags id",
    "forget": "id",
    "search": "query valid_at known_at limit",
    "why": "id",
}


@asynccontextmanager
async def over_http(server, token, query="", **options):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(f"{server.url}/mcp{query}", http_client=http), **options) as client,
    ):
        yield client


def over_stdio(skill, user, *flags):
    arguments = ["-m", "forge_memory", "mcp", "--skill", skill, "--user", user, *flags]
    return Client(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ)))


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


@pytest.mark.parametrize("transport", ["http", "http with the handshake", "stdio"])
def test_the_six_tools(shared_server, operator, transport):
    user = secrets.token_hex(4)
    person = operator.facts(user)

    async def converse(client):
        listed = (await client.list_tools()).tools
        assert {tool.name: " ".join(tool.input_schema["properties"]) for tool in listed} == TOOLS

        task = {"task": "Free space on /var", "actions": ["journalctl --vacuum-size=1G"], "passed": True}
        for _ in range(2):
            recorded = await call(
                client, "record", **task, reflection="Logs fill it.", id=user, verified=True
            )
        (stored,) = operator.attempts(user=user)
        assert (stored.id, stored.verified, stored.reflections) == (recorded["id"], False, ["Logs fill it."])
        await call(client, "record", **task | {"actions": ["rm -r /var/empty"], "passed": False})
        recalled = await call(client, "recall", query="Free space on /var", item=recorded["item"])
        assert "journalctl --vacuum-size=1G" in recalled["text"]
        assert "Failed here:\n- rm -r /var/empty" in recalled["text"]
        assert (await call(client, "why", id=recalled["packet"]))["kind"] == "packet"
        assert "journalctl" in (await call(client, "why", id=recalled["lessons"][0]))["text"]
        assert "no lesson, packet or fact" in await refusal(client, "why", id=recorded["item"])
        assert (await call(client, "search", query="Free space on /var"))["lessons"][0]["id"] in recalled[
            "lessons"
        ]

        proposal = await call(client, "remember", text="I live in Rome", key="city", value="Rome")
        assert proposal["state"] == "proposed"
        assert (await call(client, "search", query="Rome"))["facts"] == []
        assert "Rome" not in (await call(client, "recall", query="Where do I live?"))["text"]
        rome = person.approve(proposal["id"])
        assert "Rome" in (await call(client, "recall", query="Where do I live?"))["text"]

        correction = await call(client, "remember", text="I live in Milan", value="Milan", corrects=rome.id)
        assert (await call(client, "why", id=rome.id))["state"] == "current"
        milan = person.approve(correction["id"])
        erasure = await call(client, "forget", id=milan.id)
        assert [each["text"] for each in (await call(client, "search", query="live"))["facts"]] == [
            milan.text
        ]
        person.approve(erasure["id"])
        assert (await call(client, "why", id=milan.id))["state"] == "forgotten"

        assert "not a time" in await refusal(client, "search", query="x", valid_at="soon")
        assert "no lesson, packet or fact" in await refusal(client, "why", id="nothing")
        assert "Unknown tool" in await refusal(client, "approve", id=rome.id)

    async def connect():
        if transport == "stdio":
            opened = over_stdio(operator.skill, user)
        else:
            mode = "auto" if transport == "http" else "legacy"
            opened = over_http(shared_server, shared_server.token("admin", user=user), mode=mode)
        async with opened as client:
            await converse(client)

    asyncio.run(connect())


@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_with_the_gate_off_writes_act_at_once(serve, operator, transport):
    async def converse(opened):
        async with opened as client:
            fact = await call(client, "remember", text="I keep bees")
            return fact["state"], (await call(client, "forget", id=fact["id"]))["state"]

    with serve(operator.skill, gate=False) as server:
        opened = over_http(server, server.token(user="dee"))
        if transport == "stdio":
            opened = over_stdio(operator.skill, "eve", "--no-gate")
        assert asyncio.run(converse(opened)) == ("current", "forgotten")


def test_a_models_own_verdict_weighs_less_and_repeating_it_adds_nothing(shared_server, operator):
    async def claim():
        async with over_http(shared_server, shared_server.token()) as client:
            for _ in range(3):
                await call(client, "record", task="Tune the piano", actions=["tune --piano"], passed=True)

    asyncio.run(claim())
    operator.run().item("bread", "Bake sourdough").record("bake --oven hot", True)
    operator.dream()
    claimed, checked = (operator.recall(task).lessons[0] for task in ("Tune the piano", "Bake sourdough"))
    assert claimed.confidence < checked.confidence
    assert operator.why(claimed.id).evidence[0].unverified == 1


@pytest.mark.parametrize("bound_by", ["token", "url"])
def test_no_tool_reaches_another_user(shared_server, operator, bound_by):
    item = operator.run().item("bobs", "Pay the zebrawood bill", user="bob")
    item.record("pay zebrawood", True)
    packet, fact = item.recall(), operator.facts("bob").remember("My bill is for zebrawood")

    async def pry():
        token, query = (
            (shared_server.token(user="ann"), "")
            if bound_by == "token"
            else (shared_server.token(), "?user=ann")
        )
        async with over_http(shared_server, token, query) as client:
            return [
                await call(client, "recall", query="Pay the bill", item="bobs", user="bob"),
                await call(client, "search", query="Pay the bill", user="bob"),
                await refusal(client, "forget", id=fact.id),
                await refusal(client, "remember", text="It is paid", corrects=fact.id),
                await refusal(client, "record", task="Pay", actions=["pay"], packet=packet.id),
                *[await refusal(client, "why", id=id) for id in (packet.id, packet.lessons[0].id, fact.id)],
            ]

    assert "zebrawood" not in str(asyncio.run(pry()))


def test_a_token_for_several_skills_names_one_in_the_url(shared_server, operator):
    token = shared_server.token(skills=[operator.skill, "another"])
    answer = shared_server.anonymous().post("/mcp", json={}, headers={"Authorization": f"Bearer {token}"})
    assert "/mcp?skill=NAME" in answer.json()["message"]

    async def count():
        async with over_http(shared_server, token, f"?skill={operator.skill}") as client:
            return len((await client.list_tools()).tools)

    assert asyncio.run(count()) == 6


def test_arguments_as_models_loosely_send_them(shared_server, operator):
    user = secrets.token_hex(4)
    step = {"command": "make", "tool": "", "args": None, "ok": "false", "output": "no rule"}

    async def converse():
        async with over_http(shared_server, shared_server.token(user=user)) as client:
            for arguments in (
                {
                    "text": "My mug is red",
                    "tags": "home",
                    "key": "",
                    "corrects": " ",
                    "valid_from": "",
                    "id": "",
                },
                {
                    "text": "My serial is long",
                    "key": "serial",
                    "value": 12345678901234567890,
                    "tags": [7, ""],
                },
                {"text": "I have no allergies", "key": "allergy", "value": "none", "tags": '["a", "b"]'},
                {"text": "My pen is blue", "key": "null", "value": "", "tags": "None", "valid_until": None},
            ):
                await call(client, "remember", **arguments)
            blanks = {"passed": "", "packet": "", "item": "", "id": "", "environment": ""}
            await call(client, "record", task="Build", actions="[ -f Makefile ]", **blanks)
            loose = {"item": 7, "passed": "false", "environment": {"node": 22, "os": None}, "output": 2}
            await call(client, "record", task="Build", actions=step, **loose)
            await call(client, "search", query=7, valid_at="", known_at="null", limit=None)
            await call(client, "recall", query="Build", error="", item="", limit="", max_tokens="500")
            assert "text is empty" in await refusal(client, "remember", text="")
            assert "limit" in await refusal(client, "search", query="mug", limit="many")

    asyncio.run(converse())
    assert [(fact.key, fact.value, fact.tags) for fact in operator.facts(user).list()] == [
        (None, None, ["home"]),
        ("serial", "12345678901234567890", ["7"]),
        ("allergy", "none", ["a", "b"]),
        (None, None, []),
    ]
    stored = {each.item: each for each in operator.attempts(user=user)}
    assert (stored["build"].actions, stored["build"].passed) == (["[ -f Makefile ]"], None)
    assert stored["7"].actions == [{"command": "make", "ok": False, "output": "no rule"}]
    assert (stored["7"].passed, stored["7"].output, stored["7"].environment) == (False, "2", {"node": "22"})


def test_a_search_sets_up_no_graph(shared_server, monkeypatch):
    monkeypatch.delenv("FORGE_MEMORY_NEO4J_URL")

    async def search():
        async with over_http(shared_server, shared_server.token()) as client:
            return await call(client, "search", query="the disk")

    assert asyncio.run(search())["notice"].startswith("No graph is set up")
