import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
RIGHT = {
    "What is the total": "SELECT sum(amount) / 100.0 FROM orders WHERE status = 'P'",
    "How many orders": "SELECT count(*) FROM orders WHERE status = 'X'",
}


class ScriptedModel(BaseHTTPRequestHandler):
    """Right only when the prompt holds the checker's hint or the query itself."""

    def do_POST(self):
        prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][-1]["content"]
        right = next(query for start, query in RIGHT.items() if prompt.startswith(start))
        query = right if "in cents" in prompt or right in prompt else "SELECT sum(amount) FROM orders"
        message = {"role": "assistant", "content": f"```sql\n{query}\n```"}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"index": 0, "message": message}]}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def local_model(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), ScriptedModel) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "unused")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield
        server.shutdown()


def run(example, *arguments):
    done = subprocess.run([sys.executable, EXAMPLES / example, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_the_openai_loop_passes_at_once_the_second_time(skill, local_model):
    first, second = (run("openai_loop.py", "scripted", "--skill", skill) for _ in range(2))
    assert first[:2] == ["revenue, try 1: failed", "revenue, try 2: passed"]
    assert second == ["revenue, try 1: passed", "cancelled, try 1: passed"]


def test_the_batch_runner_learns_from_late_verdicts(skill):
    assert run("batch_runner.py", "--skill", skill) == [f"Run {n}: {n} of 3 passed" for n in (1, 2, 3)]
