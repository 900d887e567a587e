"""A local stand-in for the remote model."""

import json
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from benchmarks.live.cache import Cache
from benchmarks.live.model import Model


class _Completions(BaseHTTPRequestHandler):
    def do_POST(self):
        endpoint = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        endpoint.requests.append(request)
        endpoint.keys.append(self.headers["Authorization"])
        texts = [message["content"] for message in request["messages"]]
        reply = endpoint.reply(*texts)
        completion = {
            "choices": [{"message": {"content": reply}, "finish_reason": endpoint.finish_reason}],
            "usage": {"prompt_tokens": len(" ".join(texts).split()), "completion_tokens": len(reply.split())},
        }
        self.send_response(endpoint.statuses.pop(0) if endpoint.statuses else 200)
        self.end_headers()
        self.wfile.write(endpoint.body or json.dumps(completion).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint():
    """It answers with `reply(system, *turns)`, and counts words as tokens."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Completions) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.reply = lambda system, *turns: "done"
        server.requests, server.keys, server.statuses = [], [], []
        server.body, server.finish_reason = None, "stop"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def model(endpoint):
    with closing(Model(endpoint.url, "small", cache=Cache(None), parallel=2)) as opened:
        yield opened
