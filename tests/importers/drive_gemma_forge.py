"""Run gemma-forge's loop for one skill, with a scripted model and a fake target.

It runs in gemma-forge's folder and environment, and leaves the worker's prompts in prompts.json.
"""

import asyncio
import contextlib
import json
import os
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

RULES = {"sysctl_dmesg_restrict": "Restrict dmesg", "package_aide_installed": "Install AIDE"}
WRONG = "sysctl -w kernel.dmesg_restrict=1"
FIXES = {
    "sysctl_dmesg_restrict": f"echo kernel.dmesg_restrict=1 > /etc/sysctl.d/{'long-' * 40}.conf",
    "package_aide_installed": "dnf install -y aide",
}
ADVISORIES = {"RLSA-2026:1": "curl", "RLSA-2026:2": "kernel", "RLSA-2026:3": "glibc"}
TIP = {
    "text": "Write the setting to a file.",
    "tip_type": "strategy",
    "mechanism": "The scanner reads files.",
}
prompts, applied = [], []


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        tools = [each["function"]["name"] for each in request.get("tools", ())]
        last, message = request["messages"][-1], {"role": "assistant", "content": "Done."}
        if not tools:
            message["content"] = f"DISTILLED: {TIP['text']}\nTIPS_JSON: {json.dumps({'tips_to_save': [TIP]})}"
        elif tools[0].startswith("apply") and last["role"] == "user":
            prompts.append(last["content"])
            call = {"name": tools[0], "arguments": json.dumps(_arguments(last["content"]))}
            message |= {"content": None, "tool_calls": [{"id": "1", "type": "function", "function": call}]}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        choice = {"index": 0, "finish_reason": "stop", "message": message}
        self.wfile.write(json.dumps({"choices": [choice], "usage": usage}).encode())

    def log_message(self, *_):
        pass


def _arguments(prompt):
    """The worker's first idea for dmesg is wrong, unless the prompt holds the right one."""
    rule = re.search(r"Rule: (\S+)", prompt)[1]
    if rule in ADVISORIES:
        return {"advisory_id": rule, "description": "Update"}
    guesses = "dmesg" in rule and "attempt 1 " in prompt and FIXES[rule] not in prompt
    return {"fix_script": WRONG if guesses else FIXES[rule], "revert_script": "true", "description": "Fix"}


def _answer(command):
    if checked := re.search(r"--rule (\S+)", command):
        return "Result\tpass" if any(FIXES[checked[1]] in each for each in applied) else "Result\tfail"
    if "oscap" in command:
        return "".join(f"Title\t{title}\nRule\t{rule}\nResult\tfail\n" for rule, title in RULES.items())
    if "updateinfo" in command:
        pending = (each for each in ADVISORIES if each in STUCK or each not in "".join(applied))
        return "".join(f"{each} Important/Sec.\n" for each in pending)
    applied.append(command)
    signs = {
        "SUDO_PROBE": "=== SUDO_PROBE ===\nroot\nrc=0",
        "healthcheck": "HEALTHY: up",
        "whoami": "root",
        "echo ok": "ok",
        "dnf upgrade": "Complete!\n---DNF_EXIT---\n0",
    }
    return next((said for sign, said in signs.items() if sign in command), "")


@contextlib.asynccontextmanager
async def _connect(*_, **__):
    async def run(command, **_):
        return SimpleNamespace(stdout=_answer(command), stderr="", returncode=0)

    yield SimpleNamespace(run=run)


async def _snapshots(*_, **__):
    return True, "baseline"


async def _vuls(**_):
    found = {
        id: {
            "distroAdvisories": [
                {"advisoryID": id, "severity": "Important", "description": f"Update {name}"}
            ],
            "affectedPackages": [{"name": name}],
        }
        for id, name in ADVISORIES.items()
    }
    return {"scannedCves": found}


def main(skill):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    os.environ.update(VLLM_METRICS_URL=url, OTEL_EXPORTER_OTLP_ENDPOINT=url, OTEL_SDK_DISABLED="true")
    Path("config/models.yaml").write_text(json.dumps({"gemma": {"endpoint": url}}))
    Path("config/harness.yaml").write_text(json.dumps({"vm": {"ip": "target.invalid"}}))
    sys.path.insert(0, ".")
    import asyncssh
    from gemma_forge.harness import ralph
    from gemma_forge.harness.tools import console, ssh, vuls

    asyncssh.connect, ssh._run_snapshot_cmd, vuls.run_vuls_scan_report = _connect, _snapshots, _vuls
    del console.run_via_console
    sleep = asyncio.sleep
    asyncio.sleep = lambda seconds, *rest: sleep(min(seconds, 0.1), *rest)  # The wait for a reboot.
    try:
        asyncio.run(ralph.run_ralph(skill_name=skill))
    finally:
        Path("prompts.json").write_text(json.dumps(prompts))


if __name__ == "__main__":
    STUCK = sys.argv[2:]
    main(sys.argv[1])
