"""The optional embedder and rewording, through the real `openai` client and a local server."""

import json
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from forge_memory import Memory, UnavailableError, VersionError
from tests.client.helpers import attempt, procedures, recall


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        if "input" in request:
            body = {
                "data": [{"index": n, "embedding": bag_of_words(t)} for n, t in enumerate(request["input"])]
            }
        else:
            body = {"choices": [{"message": {"role": "assistant", "content": self.server.answer}}]}
        self.send_response(self.server.status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(self.server.body or body).encode())

    def log_message(self, *_):
        pass


def bag_of_words(text):
    places = {zlib.crc32(word.encode()) % 1536 for word in text.lower().split()}
    return [float(place in places) for place in range(1536)]


@pytest.fixture
def endpoint():
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.requests, server.status, server.body, server.answer = [], 200, None, ""
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def worded(skill, endpoint, monkeypatch):
    monkeypatch.setenv("FORGE_MEMORY_LLM_URL", endpoint.url)
    memory = Memory(skill)
    attempt(memory, "t", ["systemctl reload nginx"], reflection="reload ok")
    return memory


def test_a_remote_embedder_of_any_size_and_no_mixing_of_models(skill, endpoint, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("FORGE_MEMORY_EMBEDDER_URL", endpoint.url)
        memory = Memory(skill)
    attempt(memory, "t", ["fix"], title="the disk is full")
    memory.dream()
    assert procedures(memory.recall("full is the disk")) == [["fix"]]
    assert ["the disk is full"] in [request["input"] for request in endpoint.requests]
    endpoint.status = 401
    with pytest.raises(UnavailableError, match="EMBEDDER_URL"):
        memory.recall("anything else")
    with pytest.raises(VersionError, match="vectors are from"):
        Memory(skill)


def test_a_rewording_is_journalled_and_asked_for_once_and_never_for_private_lessons(worded, endpoint):
    endpoint.answer = "Reload nginx with `systemctl reload nginx`."
    attempt(worded, "p", ["mail quillfeather"], user="u")
    worded.dream()
    attempt(worded, "t", ["systemctl reload nginx"])
    worded.dream()
    (lesson,) = recall(worded, "t").lessons
    assert (lesson.text, lesson.procedure) == (endpoint.answer, ["systemctl reload nginx"])
    assert [version.text for version in worded.why(lesson.id).versions] == ["reload ok", endpoint.answer]
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize(
    "answer",
    [
        "Reload, then reboot.",
        "Run `nginx -t` first.",
        "Reload and clear /var/cache.",
        "Do not reload.",
        "",
        None,
    ],
)
def test_a_rewording_that_adds_a_step_is_dropped(worded, endpoint, answer):
    endpoint.answer = answer
    worded.dream()
    assert recall(worded, "t").lessons[0].text == "reload ok"


@pytest.mark.parametrize(("status", "body"), [(400, None), (200, {"unexpected": True})])
def test_a_failing_endpoint_changes_nothing_else(worded, endpoint, status, body):
    endpoint.status, endpoint.body = status, body
    with pytest.warns(UserWarning, match="keep their own wording"):
        assert [change.what for change in worded.dream().changes] == ["created"]
    assert recall(worded, "t").lessons[0].text == "reload ok"
