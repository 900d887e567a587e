"""Another user installs a bundle at another path, in a network namespace with loopback only."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.compatibility.json_fields import assert_fields_kept

UNSHARE = [
    *("unshare", "--net", "--mount", "--uts"),
    # When the first process ends, so does every server in the namespace.
    *("--pid", "--mount-proc", "--kill-child"),
    *(["--map-root-user"] if os.geteuid() else []),
]

USE = """
forge_memory() { "$PYTHON" -m forge_memory "$@"; }
cd "$HOME"
trap 'forge_memory down' EXIT
id -u > user
forge_memory up --from "$BUNDLE"
forge_memory status --json > status.json
forge_memory demo --json > demo.json
"$PYTHON" -c 'from forge_memory import Memory
Memory("demo").run().item("ntp").record("chronyc makestep", True)'
forge_memory dream --skill demo --json > dream.json
forge_memory search chronyc --skill demo --json > search.json
echo 'MATCH (s:Skill) RETURN s.name;' | forge_memory cypher > shell.txt
"""

# Each language looks up a name and connects. The name server and the host are the namespace's own.
LEAK = """
cd "$HOME"
"$PYTHON" -c 'import socket; socket.create_connection(("192.0.2.1", 8001))'
"$PYTHON" -c 'import socket; socket.gethostbyname("from-python.invalid")' 2> /dev/null || true
cat > Leak.java <<END
class Leak {
    public static void main(String[] arguments) throws Exception {
        new java.net.Socket("192.0.2.1", 8002).close();
        new java.net.InetSocketAddress("from-java.invalid", 1);
    }
}
END
"$FORGE_MEMORY_HOME"/programs/java-*/lib/jvm/bin/java -XX:TieredStopAtLevel=1 Leak.java
"""


@pytest.fixture(scope="module")
def isolated(tmp_path_factory):
    if missing := [name for name in ("unshare", "ip", "mount") if not shutil.which(name)]:
        pytest.skip(f"needs {', '.join(missing)}")
    trial = subprocess.run([*UNSHARE, "ip", "link", "set", "lo", "up"], capture_output=True, text=True)
    if trial.returncode:
        pytest.skip(f"namespaces are not permitted here: {trial.stderr.strip()}")

    folder = tmp_path_factory.mktemp("gap")
    user, bundle = folder / "another user", folder / "carried.bundle"
    user.mkdir()
    made = subprocess.run(
        [sys.executable, "-m", "forge_memory", "bundle", bundle, "--json"], capture_output=True, text=True
    )
    assert made.returncode == 0, made.stderr
    assert_fields_kept("bundle", json.loads(made.stdout))
    (folder / "use").write_text(USE)
    (folder / "leak").write_text(LEAK)
    script = Path(__file__).with_name("isolated_script.py")
    arguments = [Path("/proc/self/ns/net").readlink(), folder, folder / "use", folder / "leak"]
    # Without FORGE_MEMORY_OFFLINE or any setting against telemetry: the defaults have to keep quiet.
    environment = {
        **{name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ},
        "HOME": str(user),
        "FORGE_MEMORY_HOME": str(user / "memory"),
        "PYTHON": sys.executable,
        "BUNDLE": str(bundle),
    }
    result = subprocess.run(
        [*UNSHARE, sys.executable, "-P", script, *arguments],
        env=environment,
        capture_output=True,
        text=True,
        timeout=3600,
    )
    assert result.returncode == 0, result.stderr
    yield SimpleNamespace(
        folder=folder, user=user, bundle=bundle, made=json.loads(made.stdout), said=result.stderr
    )
    # Together they take over a gigabyte, and pytest keeps its last three folders.
    bundle.unlink()
    shutil.rmtree(user / "memory")


def test_the_demo_a_prefect_dream_and_the_graph_work(isolated):
    def printed(name):
        return json.loads((isolated.user / name).read_text())

    assert int((isolated.user / "user").read_text()) != os.geteuid()
    assert [each["running"] for each in printed("status.json")] == [True, True]
    last = printed("demo.json")["runs"][-1]
    assert last["with_memory"] > last["without_memory"]
    assert printed("dream.json")["attempts"] == 1
    assert (isolated.user / "memory" / "prefect" / "prefect.db").exists()
    assert printed("search.json")[0]["procedure"] == ["chronyc makestep"]
    assert '"demo"' in (isolated.user / "shell.txt").read_text()
    assert "fetching" not in isolated.said and "Warning" not in isolated.said


def test_nothing_tries_to_reach_another_host_or_a_name_server(isolated):
    assert json.loads((isolated.folder / "use.json").read_text()) == {"reached": [], "asked": []}


def test_a_leak_from_python_or_java_would_be_seen(isolated):
    seen = json.loads((isolated.folder / "leak.json").read_text())
    assert {"192.0.2.1 8001", "192.0.2.1 8002", "192.0.2.1 53"} <= set(seen["reached"])
    assert "from-python" in str(seen["asked"]) and "from-java" in str(seen["asked"])


def test_the_bundle_holds_only_programs_and_models(isolated):
    with isolated.bundle.open("rb") as file:
        assert hashlib.file_digest(file, "sha256").hexdigest() == isolated.made["sha256"]
    with zipfile.ZipFile(isolated.bundle) as archive:
        others = {name for name in archive.namelist() if not name.endswith((".conda", ".tar.bz2", ".jar"))}
        assert b"GPL-3.0" in archive.read("NOTICE.txt")
        assert str(Path.home()).encode() not in archive.read("manifest.json")
    model = {"embedding-model/tokenizer.json", "embedding-model/model_quantized.onnx"}
    assert others == {"manifest.json", "NOTICE.txt", *model}
