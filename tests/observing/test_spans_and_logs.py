"""In processes of their own: a tracer provider and the log's handlers are global."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from forge_memory import InvalidInputError
from forge_memory.core.observing import logs
from forge_memory.core.observing.events import scrubbed
from forge_memory.postgres import tokens as stored_tokens
from forge_memory.server.tokens import Tokens

ROOT = Path(__file__).parents[2]
SECRET = "c4nary" + "S3cret"
CALLS = f"""
import contextlib, sys
from forge_memory import ForgeMemoryError, Memory
secret = {SECRET!r}
memory = Memory(sys.argv[1])
item = memory.run().item(secret, secret, user=secret)
item.recall(secret)
item.record([secret], True, output=secret, id=secret)
for failing in (lambda: item.record(["other"], id=secret), lambda: item.record([], secret)):
    with contextlib.suppress(ForgeMemoryError):
        failing()
"""


def run(program, *arguments, **settings):
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments],
        capture_output=True,
        text=True,
        cwd=ROOT,
        env=os.environ | settings,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done


def test_by_default_a_run_is_silent_and_loads_neither_library(skill):
    done = run(CALLS + "print([m for m in sys.modules if m.startswith(('prometheus', 'opentel'))])", skill)
    assert (done.stdout, done.stderr) == ("[]\n", "")


def test_spans_nest_under_the_harness_s_and_hold_no_text(skill):
    set_up = f"""
import json
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export
from forge_memory.core.observing import spans
from forge_memory.server.app import create_app
from starlette.testclient import TestClient
assert spans.tracer() is None
provider = TracerProvider()
exporter = export.ConsoleSpanExporter(formatter=lambda span: span.to_json(indent=None) + "\\n")
provider.add_span_processor(export.SimpleSpanProcessor(exporter))
trace.set_tracer_provider(provider)
with trace.get_tracer("harness").start_as_current_span("task"):
    exec({CALLS!r})
assert TestClient(create_app(), "http://localhost").get("/sign-in?code={SECRET}").status_code == 401
"""
    written = run(set_up, skill).stdout
    *ours, task = map(json.loads, written.splitlines())
    assert [(each["name"], each["attributes"].get("error.type")) for each in ours] == [
        ("forge_memory.recall", None),
        ("forge_memory.record", None),
        ("forge_memory.record", "ConflictError"),
        ("forge_memory.record", "InvalidInputError"),
    ]
    assert {each["parent_id"] for each in ours} == {task["context"]["span_id"]}
    assert {each["attributes"]["forge_memory.skill"] for each in ours} == {skill}
    assert ours[-1]["status"] == {"status_code": "ERROR"}
    assert SECRET not in written


def test_a_harness_s_own_handler_gets_named_events_and_no_secret(skill, closed_port):
    listen = "import logging; logging.basicConfig(); logging.getLogger('forge_memory').setLevel('DEBUG')"
    graph = f"bolt://neo4j:{SECRET}@127.0.0.1:{closed_port}"
    searching = "with contextlib.suppress(ForgeMemoryError): memory.search(secret)"
    log = run(listen + CALLS + searching, skill, FORGE_MEMORY_NEO4J_URL=graph).stderr
    assert f"DEBUG:forge_memory:call.finished operation=record skill={skill} ms=" in log
    assert re.search(r"call.failed operation=record .* error=conflict\n", log)
    assert re.search(r"call.failed operation=search .* error=unavailable cause=.Neo4j at bolt://127", log)
    assert SECRET not in log


@pytest.mark.parametrize("form", ["text", "json"])
def test_tracebacks_and_other_libraries_lines_hold_no_secret(form):
    program = f"""
import logging
from forge_memory.core.observing import events, logs
logs.configure()
logging.getLogger("driver").debug("query with %s", "{SECRET}-value")
logging.getLogger("driver").warning("cannot reach redis://a:%s@h\\nforged", "{SECRET}")
try:
    try:
        raise OSError("the key " + "k3y-of-the-model was refused")
    except OSError:
        {{}}["{SECRET}"]
except KeyError as error:
    events.failure("it.broke", error)
"""
    settings = {"LOG_LEVEL": "DEBUG", "LOG_FORMAT": form, "LLM_KEY": "k3y-of-the-model"}
    log = run(program, **{f"FORGE_MEMORY_{name}": value for name, value in settings.items()}).stderr
    for wanted in ("redis://a:[MASKED]@h", "OSError: the key [MASKED] was refused", "KeyError", "line 11"):
        assert wanted in log
    assert SECRET not in log
    assert "\nforged" not in log
    if form == "json":
        assert [json.loads(line)["event"] for line in log.splitlines()] == ["library.message", "it.broke"]


def test_a_password_from_the_settings_is_masked_in_any_form(monkeypatch):
    monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", f"postgresql://app:{SECRET}%2Fx@db/app")
    assert scrubbed(f"bad {SECRET}/x or {SECRET}%2Fx") == "bad [MASKED] or [MASKED]"


def test_a_wrong_level_is_refused(monkeypatch):
    monkeypatch.setenv("FORGE_MEMORY_LOG_LEVEL", "loud")
    with pytest.raises(InvalidInputError, match="LOG_LEVEL must be one of debug, info"):
        logs.configure()


def test_the_server_s_log_at_debug(memory, postgres_url, closed_port):
    tokens = Tokens(postgres_url)
    made, token = tokens.create([memory.skill], role="admin")
    code, base = tokens.link_code(made.id), f"/v1/skills/{memory.skill}"
    settings = {
        "FORGE_MEMORY_LOG_LEVEL": "debug",
        "FORGE_MEMORY_LOG_FORMAT": "json",
        "FORGE_MEMORY_NEO4J_URL": f"bolt://neo4j:{SECRET}@127.0.0.1:{closed_port}",
    }
    # An error that nothing foresees, which uvicorn logs.
    program = """
from forge_memory.engine import explain
from forge_memory.cli.main import main
explain.explain = lambda skill, id, reader: {}[id]
main()"""
    start = [sys.executable, "-c", program, "serve", "--port", "0"]
    with subprocess.Popen(start, stderr=subprocess.PIPE, text=True, env=os.environ | settings) as server:
        try:
            url = re.search(r"http://[\d.:]+", server.stderr.readline())[0]
            headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
            with httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as client:
                assert client.get(f"/sign-in?code={code}").status_code == 303
                assert client.post(f"{base}/recall", json={"query": SECRET, "user": SECRET}).is_success
                assert client.post(f"{base}/recall", json={SECRET: SECRET}).status_code == 422
                assert client.get(f"/{SECRET}").status_code == 404
                for name, field in (("why", "id"), ("search", "query"), ("forget", "id")):
                    call = {"name": name, "arguments": {field: SECRET}}
                    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
                    assert client.post("/mcp", json=message).is_success
                assert client.get(f"{base}/why", params={"id": SECRET}).status_code == 500
        finally:
            server.terminate()
            log = server.stderr.read()
            with stored_tokens.transaction(postgres_url) as connection:
                connection.execute("DELETE FROM _forge.tokens WHERE id = %s", [made.id])
    assert [each for each in (SECRET, token, code) if each in log] == []
    lines = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    requests = {(e.get("route"), e["status"], e["caller"]) for e in lines if e["event"] == "request.finished"}
    assert ("/v1/skills/{skill}/why", 500, made.id) in requests
    assert any(e.get("logger") == "uvicorn.error" and e["traceback"].endswith("KeyError") for e in lines)
