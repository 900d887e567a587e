"""Names and digests that a release left outside the database's schema, and that later ones must honour."""

import fcntl
import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import forge_memory
from forge_memory import Memory
from forge_memory.workers import setup
from tests.outage.conftest import going_on, home, line, plain  # noqa: F401
from tests.outage.helpers import assert_stored_once, every_write, left, rows, spool_of
from tests.postgres.helpers import command
from tests.server.conftest import server  # noqa: F401
from tests.server.story import NEEDED, stumble

SPOOL = Path(__file__).with_name("spools") / "1"
REPLAY = """
import pathlib
from forge_memory.outage.spool import Spool
from forge_memory.outage.writes import apply
spool, remote = Spool(pathlib.Path({folder!r})), Memory(**{remote!r})
for number in spool.waiting():
    apply(remote, spool.read(number))
    spool.remove(number)
"""
LESSON = "L-a8bdad10b51962aa"
ATTEMPTS = {"1": "950aea3cba65ca0f", "2": "e9d868ceaabadf1d"}
STATEMENTS = {"3": "5b680719a9ef8cab", "4": "9c0396c70af25c3e"}


def test_the_hooks_script_is_where_agents_settings_say(tmp_path):
    """It starts the worker as `-m forge_memory.hooks`, which leaves a folder that has no settings."""
    script = Path(forge_memory.__file__).parent / "hooks" / "entry.py"
    (tmp_path / "events").mkdir()
    (tmp_path / "config.json").touch()
    with (tmp_path / "worker.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # As a worker would, so that none is started.
        subprocess.run([sys.executable, "-I", "-S", script, tmp_path, "PostToolUse"], input=b"{}", check=True)
    assert [event.read_bytes() for event in (tmp_path / "events").iterdir()] == [b"{}"]
    (tmp_path / "config.json").unlink()
    subprocess.run([sys.executable, "-m", "forge_memory.hooks"], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("entry_point", "name", "parameters"),
    [
        ("forge_memory.flows.dream_flow.dream_flow", "forge-memory-dream", ["skill"]),
        ("forge_memory.flows.sweep_flow.sweep_flow", "forge-memory-sweep", ["pool"]),
    ],
)
def test_the_entry_points_that_prefect_stores_lead_to_the_flows(entry_point, name, parameters, tmp_path):
    module, _, function = entry_point.rpartition(".")
    assert setup.module_name(function) == module
    # Apart, because Prefect reads its settings once in a process.
    code = f"""if True:
        import json, pathlib, sys
        from {setup.__name__} import configure, load_flow
        configure(pathlib.Path.cwd(), {{}})
        load_flow({function!r})
        flow = getattr(sys.modules[{module!r}], {function!r})
        print(json.dumps([flow.name, list(flow.parameters.properties)]))"""
    assert json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)) == [
        name,
        parameters,
    ]


@pytest.mark.parametrize("door", ["in process", "over REST"])
def test_a_write_keeps_the_fingerprint_by_which_its_retry_is_known(door, memory, request):
    client = memory
    if door == "over REST":
        served = request.getfixturevalue("server")
        client = Memory(url=served.url, token=served.token())
    item = client.run({"os": "rocky", "cpus": 2}, id="run").item(
        7, "Disk", environment={"a": "b"}, user="ana"
    )
    step = {"tool": "vacuum", "args": {"size": [1, 2.5]}, "ok": True, "output": "é", "read_only": False}
    item.record(["df -h", step], True, output="\x1b[1mok", score=0.5, verified=False, at="2026-04-12", id="1")
    item.record("mysql --password=hunter22", output="long " * 9_000, id="2")
    facts = client.facts("ana", agent="bot")
    facts.remember("The car is red", id="3", key="car", value=1.0, tags=["a"], at="2026-04-12", importance=1)
    facts.correct("3", "The car is blue", id="4")
    assert dict(rows(memory, "SELECT id, fingerprint FROM attempts")) == ATTEMPTS
    assert dict(rows(memory, "SELECT id, body->>'fingerprint' FROM fact_log")) == STATEMENTS


def test_a_spool_that_a_release_wrote_is_replayed_whole(going_on, line, plain, skill):  # noqa: F811
    line.become("refusing")
    with going_on() as memory:
        memory.run()
    waiting = spool_of(skill).folder / "waiting"
    shutil.rmtree(waiting)
    shutil.copytree(SPOOL, waiting)
    writes = {write["kind"]: write for write in (json.loads(file.read_bytes()) for file in SPOOL.iterdir())}
    assert len(writes) == 8

    line.become("open")
    assert command("spool", "replay", "--json") == {"replayed": 10, "refused": 0, "erased": 0}
    run, attempt = (SimpleNamespace(id=writes[kind]["id"]) for kind in ("run", "record"))
    assert_stored_once(plain, run, attempt, SimpleNamespace(id=LESSON))
    assert next(plain.attempts()).at.isoformat() == writes["record"]["at"]


@pytest.mark.parametrize("released", ["60f4123"], indirect=True)
def test_a_release_replays_through_our_server_what_we_spool(released, server, going_on, line, plain):  # noqa: F811
    line.become("refusing")
    with going_on() as memory:
        written = every_write(memory)
    assert left(plain.skill) == (10, 0)
    folder, remote = spool_of(plain.skill).folder, {"url": server.url, "token": server.token("admin")}
    released(f"exec({REPLAY.format(folder=str(folder), remote=remote)!r})")
    assert_stored_once(plain, *written)


@pytest.mark.filterwarnings("ignore:The graph was not updated")
def test_a_lessons_fields_keep_their_stored_spelling(memory):
    stumble(memory)
    memory.run().item("chore-0").record(["poetry add lark@1.2", NEEDED, "reboot"], False)
    memory.run().item("unlike", "Translate a banner").record(["chmod 755 launch", NEEDED], False)
    memory.dream()
    with memory._skill.database.transaction(all_users=True) as connection:
        stored = {
            table: {name for (name,) in connection.execute(f"SELECT json_object_keys(body) FROM {table}")}
            for table in ("lessons", "sources", "trials")
        }
    assert {"frame", "standings"} <= stored["lessons"] and "frame" in stored["sources"]
    assert {"padded", "kin"} <= stored["trials"]
