"""The toolset under a real pydantic-ai agent, whose model is a local OpenAI-compatible server."""

import asyncio
import importlib
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from forge_memory.integrations.pydantic_ai import MemoryToolset
from tests.server.story import ERROR, UNLIKE_TASK, WAY_OUT


class Relay(BaseHTTPRequestHandler):
    """Calls the tool that the prompt names, then answers with what the tool returned."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        last = request["messages"][-1]
        self.server.tools = {tool["function"]["name"]: tool["function"] for tool in request["tools"]}
        message = {"role": "assistant", "content": last["content"]}
        if last["role"] == "user":
            call = {"id": "1", "type": "function", "function": json.loads(last["content"])}
            message |= {"content": None, "tool_calls": [call]}
        choice = {"index": 0, "finish_reason": "stop", "message": message}
        answer = {"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def llm():
    with HTTPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def call(shared, llm):
    def called(user, tool, gate=True, **arguments):
        provider = OpenAIProvider(base_url=f"http://127.0.0.1:{llm.server_port}/v1", api_key="unused")
        toolset = MemoryToolset(shared, user=lambda ctx: ctx.deps, gate=gate)
        agent = Agent(OpenAIChatModel("m", provider=provider), deps_type=str, toolsets=[toolset])
        prompt = json.dumps({"name": tool, "arguments": json.dumps(arguments)})
        return asyncio.run(agent.run(prompt, deps=user)).output

    return called


def test_a_fact_waits_for_a_person_and_stays_with_its_user(call, shared, llm):
    fact = json.loads(call("ana", "remember", text="The appointment is on Friday"))
    assert (fact["state"], call("ana", "recall", query="appointment")) == ("proposed", "Nothing applies.")
    shared.facts("ana").approve(fact["id"])
    assert "Friday" in call("ana", "recall", query="When is the appointment?")
    assert call("bo", "search", query="appointment") == "No fact matches."
    assert "There is no fact" in call("bo", "forget", id=fact["id"])
    assert call("ana", "forget", id=fact["id"]).startswith("Proposed")
    assert sorted(llm.tools) == ["forget", "recall", "record", "remember", "search"]
    assert not any("user" in tool["parameters"]["properties"] for tool in llm.tools.values())


def test_without_the_gate_it_corrects_and_erases(call):
    first = json.loads(call("cy", "remember", gate=False, text="The rent is 900", key="rent", value="900"))
    call("cy", "remember", gate=False, text="The rent is 950", value="950", corrects=first["id"])
    (found,) = json.loads(call("cy", "search", query="rent"))
    assert found["text"] == "The rent is 950"
    assert call("cy", "forget", gate=False, id=found["id"]) == "Erased."


def test_a_models_own_verdict_is_unverified_and_still_recalled(call, shared):
    call("di", "record", task="Free space on the disk", actions=["journalctl --vacuum-size=1G"], passed=True)
    assert [each.verified for each in shared.attempts(user="di")] == [False]
    assert "journalctl --vacuum-size=1G" in call("di", "recall", query="Free space on the disk")


@pytest.mark.parametrize(
    ("module", "needed", "extra"),
    [("langgraph", "langgraph.store.base", "langgraph"), ("pydantic_ai", "pydantic_ai", "pydantic-ai")],
)
def test_a_missing_library_names_its_extra(monkeypatch, module, needed, extra):
    monkeypatch.setitem(sys.modules, needed, None)
    monkeypatch.delitem(sys.modules, f"forge_memory.integrations.{module}", raising=False)
    with pytest.raises(ImportError, match=rf"forge-memory\[{extra}\]"):
        importlib.import_module(f"forge_memory.integrations.{module}")


def test_failed_steps_warn_a_task_that_no_lesson_fits(call, shared):
    for task in ("Pin the parser's version", "Drop the stale lockfile"):
        call(
            "pat", "record", task=task, actions=[{"command": "pytest", "error": ERROR}, WAY_OUT], passed=False
        )
    shared.dream(graph=False)
    told = call("pat", "recall", query=UNLIKE_TASK)
    assert ERROR in told and WAY_OUT in told


def test_a_run_outlives_a_models_mistakes(shared):
    calls = [
        *(ToolCallPart("forget", {"id": f"F-{n}"}) for n in range(5)),
        *(ToolCallPart("remember", {"words": "The floor is 3"}) for _ in range(2)),
        ToolCallPart("remember", {"text": "The floor is 3", "key": "floor", "value": 3, "corrects": "null"}),
        ToolCallPart("remember", {"text": "The door is red", "key": ""}),
        ToolCallPart("record", {"task": "Build", "actions": "make all", "passed": True, "output": None}),
    ]
    model = FunctionModel(lambda *_: ModelResponse([calls.pop(0) if calls else TextPart("done")]))
    agent = Agent(model, toolsets=[MemoryToolset(shared, user="fay")])
    assert asyncio.run(agent.run("Go")).output == "done"
    assert [(fact.key, fact.value) for fact in shared.facts("fay").list()] == [("floor", "3"), (None, None)]
    assert [each.actions for each in shared.attempts(user="fay")] == [["make all"]]
