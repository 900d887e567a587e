"""Use each dependency once, through the installed package. It needs none of the tools for development."""

import asyncio
import contextlib
import json
import os
import secrets
import subprocess
import sys
import tempfile
import traceback

import httpx
from tenacity import Retrying, stop_after_delay, wait_fixed

from forge_memory import Memory
from forge_memory.core.settings import Settings
from forge_memory.stack.ports import free_port
from forge_memory.stack.postgres_server import PostgresServer

SKILL = f"lowest_{secrets.token_hex(4)}"
COMMAND = [sys.executable, "-m", "forge_memory"]


def command(*words):
    return subprocess.run([*COMMAND, *words], check=True, stdout=subprocess.PIPE, text=True).stdout


def lessons(memory):
    with memory.run({"os": "rocky"}) as run:
        item = run.item("disk", "Free the disk")
        item.record([{"command": "rm -r /var/log", "ok": False, "output": "Permission denied"}], passed=False)
        item.record(["ls /var && journalctl --vacuum-size=1G"], passed=True, output="password=hunter2-x9")
    assert "hunter2" not in [*memory.attempts()][-1].output
    assert memory.dream().changes
    lesson = memory.recall("the disk is full").lessons[0]
    assert lesson.procedure == ["journalctl --vacuum-size=1G"], lesson
    assert memory.why(lesson.id).attempts


def graph(memory):
    assert memory.search("free the disk")
    assert "FROM_DOTENV" not in os.environ


def facts(memory):
    memory.facts("ana").remember("Ana works at Acme since March 2020", entities=["Acme"])
    assert "Acme" in memory.facts("ana").search("Where does Ana work?")[0].text


def upkeep(memory):
    command("dream", "--skill", SKILL)
    with tempfile.TemporaryDirectory() as folder:
        command("backup", folder, "--skill", SKILL)
    command("verify", "--skill", SKILL)
    command("status")


def server(memory):
    port, token = free_port(), json.loads(command("token", "create", "--skill", SKILL, "--json"))
    url = f"http://127.0.0.1:{port}"
    with contextlib.ExitStack() as stack:
        stack.callback(command, "token", "revoke", token["id"])
        process = subprocess.Popen([*COMMAND, "serve", f"--port={port}"])
        stack.callback(stack.enter_context(process).terminate)
        headers = {"Authorization": f"Bearer {token['token']}"}
        http = stack.enter_context(httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60))
        Retrying(stop=stop_after_delay(120), wait=wait_fixed(0.2))(http.get, "/v1/health")
        for path in ("/", "/openapi.json", "/v1/me"):
            http.get(path).raise_for_status()
        with Memory(url=url, token=token["token"], on_outage="continue", timeout=60) as remote:
            assert remote.run().item("disk").recall().lessons


def mcp(memory):
    from mcp import Client, StdioServerParameters

    async def recall():
        arguments = [*COMMAND[1:], "mcp", "--skill", SKILL]
        parameters = StdioServerParameters(command=COMMAND[0], args=arguments, env=dict(os.environ))
        async with Client(parameters) as client:
            return await client.call_tool("recall", {"query": "Free the disk"})

    assert "journalctl" in str(asyncio.run(recall()).structured_content)


def langgraph(memory):
    from forge_memory.integrations.langgraph import FactStore

    store = FactStore(memory, user="bo")
    store.put(("memories",), "food", {"text": "I love pizza"})
    assert store.search(("memories",), query="Italian food")[0].key == "food"


def pydantic_ai(memory):
    from pydantic_ai import Agent
    from pydantic_ai.models.test import TestModel

    from forge_memory.integrations.pydantic_ai import MemoryToolset

    agent = Agent(TestModel(call_tools=["recall"]), toolsets=[MemoryToolset(memory)])
    assert "recall" in agent.run_sync("What do you know?").output


def langchain(memory):
    from langchain.agents import create_agent
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage

    from forge_memory.integrations.langchain import MemoryMiddleware

    class Scripted(GenericFakeChatModel):
        def bind_tools(self, tools, **_):
            return self

    def tidy():
        """Free the disk."""

    model = Scripted(
        messages=iter([AIMessage("", tool_calls=[{"name": "tidy", "args": {}, "id": "1"}]), "Done"])
    )
    result = create_agent(model, [tidy], middleware=[MemoryMiddleware(memory)]).invoke(
        {"messages": ["Tidy up"]}
    )
    attempt = [*memory.attempts()][-1]
    assert (attempt.id, attempt.actions[0]["tool"]) == (result["memory_attempt"], "tidy")


def mini_swe_agent(memory):
    from minisweagent.environments.local import LocalEnvironment
    from minisweagent.models.test_models import DeterministicModel, make_output

    from forge_memory.integrations.mini_swe_agent import MemoryAgent

    model = DeterministicModel(outputs=[make_output("", [{"command": "false"}])])
    config = {"system_template": "", "instance_template": "{{task}}", "step_limit": 1}
    agent = MemoryAgent(model, LocalEnvironment(), memory=memory, **config)
    agent.run("Free the disk", instance_id="disk")
    assert "journalctl" in agent.messages[2]["content"]
    assert [*memory.attempts()][-1].actions[0]["ok"] is False


def local_postgres(memory):
    server = PostgresServer(Settings.from_environment().home)
    try:
        assert server.url()
    finally:
        server.stop()


CHECKS = {
    "core": (lessons, graph, facts, upkeep, local_postgres),
    "extras": (lessons, graph, server, mcp, langgraph, pydantic_ai, langchain, mini_swe_agent),
}


def main(part):
    failed = []
    try:
        with Memory(SKILL) as memory:
            for check in CHECKS[part]:
                try:
                    check(memory)
                except Exception:
                    traceback.print_exc()
                    failed.append(check.__name__)
    finally:
        command("skill", "drop", SKILL, "--yes")
    print(f"Failed: {', '.join(failed)}" if failed else f"Passed: {part}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
