"""The library leaves the environment and the garbage collector of the program that uses it alone."""

import os
import subprocess
import sys

SCRIPT = """
import gc, os, subprocess, sys

def settings():
    inherited = sorted(subprocess.check_output(["env", "-0"]).split(b"\\0"))
    return dict(os.environ), inherited, gc.get_threshold(), gc.isenabled(), gc.get_freeze_count()

def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(subprocess.getoutput("printenv ORT_DISABLE_TELEMETRY"))

thresholds, before = set(), settings()
gc.callbacks.append(lambda *_: thresholds.add(gc.get_threshold()))
sys.addaudithook(watch)
from forge_memory import Memory
assert settings() == before

memory = Memory(sys.argv[1])
for number in range(20):
    memory.run().item(f"disk{number}", "The disk is full").record(["journalctl --vacuum-size=1G"], True)
assert memory.run().item("disk0").recall().lessons
assert memory.dream().changes and "graphiti_core" in sys.modules
assert settings() == before and thresholds == {before[2]}
"""


def test_importing_recording_recalling_and_dreaming_change_neither(graph_skill):
    bare = {name: value for name, value in os.environ.items() if not name.endswith(("_TELEMETRY", "_TRACK"))}
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, graph_skill], env=bare, capture_output=True, text=True
    )
    # ONNX Runtime's telemetry is off while it loads.
    assert (done.returncode, done.stdout, done.stderr) == (0, "1\n", "")
