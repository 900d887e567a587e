"""Run a model's command inside bubblewrap: no network, a read-only system, and one writable folder."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.live.errors import CannotRunError
from benchmarks.real_work.logs import Action

SECONDS = 10.0
MOST_OUTPUT = 600
HOME = "/home/shop"
_TOOLS = Path(__file__).parent / "bin"
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives")
_VARIABLES = {
    "PATH": "/opt/bin:/usr/bin:/bin",
    "HOME": HOME,
    "LC_ALL": "C",
    # The clock in `ls -l` would make a prompt new on every run, and so miss the cache.
    "TIME_STYLE": "+Mar  3 09:00",
}
# 1 MB to a file, which bounds the output too, and 1 GB of memory to a process.
_LIMITED = 'ulimit -c 0 -f 1024 -v 1048576 -u 256 && exec bash -c -- "$1" bash'


def require_sandbox() -> None:
    if shutil.which("bwrap") is None:
        raise CannotRunError(
            "The shell part runs a model's commands, and does so only inside bubblewrap. "
            "Install it (apt-get install bubblewrap), or pass --parts sql."
        )
    with tempfile.TemporaryDirectory() as folder:
        trial = run("ops --help", Path(folder))
    if not trial["ok"]:
        raise CannotRunError(f"bubblewrap cannot make a sandbox here: {trial['output']}")


def run(command: str, folder: Path, seconds: float = SECONDS) -> Action:
    """Run the command in the folder, and return it as a step of an attempt."""
    arguments = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    arguments += ["--hostname", "shop", "--clearenv"]
    arguments += (word for pair in _VARIABLES.items() for word in ("--setenv", *pair))
    arguments += (word for path in _SYSTEM for word in ("--ro-bind-try", path, path))
    arguments += ["--ro-bind", str(_TOOLS), "/opt/bin", "--dev", "/dev", "--bind", str(folder), HOME]
    arguments += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", HOME]
    arguments += ["bash", "-c", _LIMITED, "bash", command.replace("\0", "")]
    with tempfile.TemporaryFile() as printed:
        try:
            status = subprocess.run(
                arguments, stdin=subprocess.DEVNULL, stdout=printed, stderr=printed, timeout=seconds
            ).returncode
        except subprocess.TimeoutExpired:
            return {"command": command, "ok": False, "output": "Stopped: the command took too long."}
        printed.seek(0)
        output = printed.read(MOST_OUTPUT + 1)
    text = output[:MOST_OUTPUT].decode(errors="replace").rstrip()
    cut = "\n[cut]" if len(output) > MOST_OUTPUT else ""
    return {"command": command, "ok": status == 0, "output": text + cut}
