"""Run Claude Code against a local server that plays the model from a script."""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.hooks.conftest import SOURCE


class _Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        opening = json.dumps(request["messages"][0])
        script = next((calls for prompt, calls in self.server.scripts.items() if prompt in opening), [])
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
        if is_call := bool(script and request.get("tools")):
            tool, arguments = script.pop(0)
            block = {"type": "tool_use", "id": f"toolu_{os.urandom(8).hex()}", "name": tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{os.urandom(8).hex()}", "type": "message", "role": "assistant", "content": []}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for kind, fields in {
            "message_start": {"message": message | {"model": request["model"], "usage": usage}},
            "content_block_start": {"index": 0, "content_block": block},
            "content_block_delta": {"index": 0, "delta": delta},
            "content_block_stop": {"index": 0},
            "message_delta": {
                "delta": {"stop_reason": "tool_use" if is_call else "end_turn"},
                "usage": usage,
            },
            "message_stop": {},
        }.items():
            self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode())

    def log_message(self, *_):
        pass


def run_claude(program, folder, home, scripts, *flags):
    """`scripts` maps each agent's prompt, the user's first, to its tool calls. Returns the requests."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Model) as server:
        server.scripts, server.requests = {prompt: [*calls] for prompt, calls in scripts.items()}, []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {
            "PATH": os.defpath,
            "SHELL": "/bin/bash",
            "PYTHONPATH": SOURCE,
            "HOME": str(home),
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}",
            "ANTHROPIC_API_KEY": "unused",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        allowed = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash,Read,Edit,Write,Agent"]
        try:
            done = subprocess.run(
                [program, "-p", next(iter(scripts)), *allowed, *flags],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=120,
            )
        finally:
            server.shutdown()
    assert done.returncode == 0 and not any(server.scripts.values()), (done, server.scripts)
    return server.requests
