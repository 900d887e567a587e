import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from forge_memory.core.settings import Settings
from forge_memory.stack import local


@pytest.fixture
def settings(tmp_path):
    """A fresh home inside pytest's private folder. Its servers are stopped afterwards."""
    fresh = Settings(home=tmp_path / "a home")
    yield fresh
    local.down(fresh)


@pytest.fixture
def another_process():
    """Start Python on some code, in which `local` and the `settings` of the given home are at hand."""
    started = []

    def start(settings, code):
        prelude = (
            "from forge_memory.core.settings import Settings\n"
            "from forge_memory.stack import local\n"
            "settings = Settings.from_environment()\n"
        )
        process = subprocess.Popen(
            [sys.executable, "-c", prelude + code],
            env={**os.environ, "FORGE_MEMORY_HOME": str(settings.home)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def web_server(monkeypatch):
    """A server on loopback that gives its `replies` in turn: (status, body, declared length)."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.paths.append(self.path)
            status, body, length = server.replies.pop(0) if server.replies else (404, b"", 0)
            self.send_response(status)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.replies, server.paths = [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
