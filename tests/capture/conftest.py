"""Local stand-ins for remote LLMs, and the server's fixtures."""

import json
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.facts.conftest import open_shared, shared  # noqa: F401
from tests.server.conftest import serve, server  # noqa: F401


class _Completions(BaseHTTPRequestHandler):
    def do_POST(self):
        llm = self.server
        llm.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        llm.keys.append(self.headers["Authorization"])
        if llm.manner == "silent":
            llm.ended.wait()
            return
        self.send_response(429 if len(llm.requests) <= llm.throttled else llm.status)
        if len(llm.requests) <= llm.throttled:
            self.send_header("Retry-After", "15")
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        with suppress(OSError):
            while llm.manner == "trickle" and not llm.ended.wait(0.05):
                self.wfile.write(b" ")
            content = (
                llm.answer if isinstance(llm.answer, str | None) else json.dumps({"proposals": llm.answer})
            )
            self.wfile.write(
                llm.body or json.dumps({"choices": [{"message": {"content": content}}]}).encode()
            )

    def log_message(self, *_):
        pass


@pytest.fixture
def add_provider(monkeypatch):
    """Starts an endpoint, and configures it as the next in the chain."""
    started = []

    def add(answer=(), *, status=200, body=None, manner="prompt", throttled=0):
        llm = cleanup.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), _Completions))
        llm.answer, llm.status, llm.body, llm.manner = answer, status, body, manner
        llm.throttled = throttled
        llm.requests, llm.keys, llm.ended = [], [], threading.Event()
        threading.Thread(target=llm.serve_forever, args=(0.01,), daemon=True).start()
        cleanup.callback(llm.shutdown)
        cleanup.callback(llm.ended.set)
        started.append(llm)
        prefix = "FORGE_MEMORY_LLM" if len(started) == 1 else f"FORGE_MEMORY_LLM_{len(started)}"
        monkeypatch.setenv(f"{prefix}_URL", f"http://127.0.0.1:{llm.server_port}/v1")
        monkeypatch.setenv(f"{prefix}_MODEL", f"model-{len(started)}")
        monkeypatch.setenv(f"{prefix}_KEY", f"key-of-{len(started)}")
        return llm

    with ExitStack() as cleanup:
        yield add
