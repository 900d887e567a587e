"""A proposer's token changes no fact by any route, even on a server with no gate."""

import pytest

from forge_memory import AccessError, Memory
from forge_memory.engine.requests.base import REQUESTS
from forge_memory.engine.requests.facts import OnFacts

GIVEN = {"text": "The car is green", "key": "car", "type": "causes", "facts": [{"text": "The cat is old"}]}


@pytest.fixture
def ungated(memory, serve):
    with serve(memory.skill, gate=False, auto_dream=False) as server:
        yield server


@pytest.mark.parametrize("user", [None, "ana"])
def test_no_route_changes_a_fact(memory, ungated, user):
    facts, base = memory.facts(user), f"/v1/skills/{memory.skill}"
    fact = facts.remember("The car is red", key="car")
    client, statuses = ungated.client("proposer", user=user), {}
    for kind in (kind for kind in REQUESTS if issubclass(kind, OnFacts) and kind.route[0] == "POST"):
        ids = {name: fact.id for name in ("id", "fact", "to") if name in kind.arguments}
        body = {name: value for name, value in GIVEN.items() if name in kind.arguments} | ids
        if "basis" in kind.arguments:
            del body["id"]
        answer = client.post(base + kind.route[1], params={"gate": False}, json=body)
        statuses[kind.route[1].rpartition("/")[2]] = answer.status_code
    assert {path for path, status in statuses.items() if status != 403} == {
        *("facts", "batch", "correct", "forget", "search", "context")
    }
    assert set(statuses.values()) == {200, 403}

    assert client.post(f"{base}/capture", content="Ana: I live in Bergen.").status_code == 200
    for name, arguments in {"remember": {"text": "The dog is young"}, "forget": {"id": fact.id}}.items():
        call = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": name, "arguments": arguments},
        }
        answer = client.post("/mcp", json=call, headers={"Accept": "application/json, text/event-stream"})
        assert not answer.json()["result"].get("isError")

    (kept,) = (each for each in facts.list() if each.state != "proposed")
    assert (kept.id, kept.state, kept.uses, kept.links, kept.verified) == (fact.id, "current", 0, [], False)
    assert sorted(each.proposes for each in memory.inbox()) == ["correct", "forget", *["remember"] * 4]


def test_its_verdicts_are_its_own_word_and_an_agent_keeps_its_rights(memory, ungated):
    proposer, agent = (Memory(url=ungated.url, token=ungated.token(role)) for role in ("proposer", "agent"))
    judged = agent.run().item("disk").record("df", True)
    proposer.run().item("disk").record("du", True)
    with pytest.raises(AccessError, match="may not give a verdict"):
        proposer.attempt(judged.id).verdict(False)
    assert [(each.passed, each.verified) for each in proposer.attempts()] == [(True, True), (True, False)]
    assert agent.facts().remember("The car is red").state == "current"
    assert proposer.facts().remember("The cat is old").state == "proposed"
