"""Small session logs, as Claude Code and Codex save them."""

import json
from datetime import UTC, datetime

NOT_FOUND = "bash: python: command not found"


def write(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(each) + "\n" for each in records)
    return path


def claude_session(name, folder="/nowhere/shop", at=datetime(2025, 3, 1, tzinfo=UTC)):
    """A prompt, and then two lines for each of three commands."""

    def line(role, content):
        about = {"sessionId": name, "cwd": str(folder), "gitBranch": "main", "timestamp": at.isoformat()}
        return about | {"type": role, "message": {"role": role, "content": content}}

    lines = [line("user", f"Run the {name} report")]
    for number, (command, output) in enumerate(
        [(f"python {name}.py", NOT_FOUND), (f"python3 {name}.py", "done"), (f"rm {name}.tmp", "")]
    ):
        id = f"toolu_01{name}{number:020}"
        result = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": not number}
        call = {"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}
        lines += [line("assistant", [call]), line("user", [result])]
    return lines


def codex_rollout(name, folder, url=None):
    call = {"type": "function_call", "name": "exec_command", "arguments": json.dumps({"cmd": f"make {name}"})}
    items = [
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": f"Build {name}"}]},
        call | {"call_id": "1"},
        {"type": "function_call_output", "call_id": "1", "output": "Process exited with code 0\nOutput:\nok"},
    ]
    opening = {"id": name, "cwd": str(folder), "git": {"repository_url": url}}
    return [
        {"type": "session_meta", "payload": opening},
        *({"type": "response_item", "payload": each} for each in items),
    ]
