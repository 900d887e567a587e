"""Each test starts Prefect in a process of its own, as the command does."""

import json
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from dream.decide import STAGES
from forge_memory.core.settings import Settings
from forge_memory.graph.connection import graph_session
from forge_memory.stack.models.downloads import model_folder
from forge_memory.workers import flow_runner


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A home with no Prefect database yet, which borrows the tests' embedding model."""
    folder = tmp_path_factory.mktemp("home")
    (folder / "models").symlink_to(model_folder(Settings.from_environment()).parent)
    return folder


def start(home, *arguments, **variables):
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PREFECT_", "DO_NOT_TRACK", "GRAPHITI_"))
    }
    return subprocess.Popen(
        [sys.executable, *arguments],
        env=inherited | {"FORGE_MEMORY_HOME": str(home)} | variables,
        cwd=home,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_two_commands_at_once_run_the_steps_as_prefect_tasks(graph_memory, home, closed_port):
    graph_memory.run().item("ntp", "Turn on time synchronisation").record("timedatectl set-ntp true", True)
    command = ("-m", "forge_memory", "dream", "--skill", graph_memory.skill, "--json")
    nowhere = f"127.0.0.1:{closed_port}"
    online = start(home, *command, http_proxy=f"http://{nowhere}", no_proxy="", NO_PROXY="")
    offline = start(home, *command, FORGE_MEMORY_NEO4J_URL=f"bolt://neo4j:unused@{nowhere}")
    (first, quiet), (second, warned) = online.communicate(), offline.communicate()

    assert (online.returncode, offline.returncode) == (0, 0), quiet + warned
    reports = sorted((json.loads(first), json.loads(second)), key=lambda report: report["id"])
    assert [(report["id"], len(report["changes"])) for report in reports] == [("D-0", 0), ("D-1", 1)]
    assert [line for line in quiet.splitlines() if "waiting for another process" not in line] == []
    assert [line[:34] for line in warned.splitlines() if "waiting for another process" not in line] == [
        "Warning: The graph was not updated"
    ]

    with closing(sqlite3.connect(home / "prefect" / "prefect.db")) as prefect:
        tasks = prefect.execute(
            """SELECT f.state_type, t.name, t.state_type, s.message
               FROM task_run t JOIN flow_run f ON f.id = flow_run_id
               JOIN task_run_state s ON s.id = t.state_id WHERE f.name = ? ORDER BY t.start_time""",
            [f"dream-{graph_memory.skill}"],
        ).fetchall()
        assert "timedatectl" not in "".join(prefect.iterdump())
    stages = [stage.name for stage in STAGES]
    after = ["reword", "tend-facts", "apply-retention", "update-graph"]
    # The second dream finds nothing to read.
    assert [(flow, name.rpartition("-")[0], task) for flow, name, task, _ in tasks] == [
        ("COMPLETED", name, "COMPLETED") for name in ("consolidate", *stages, *after, "consolidate", *after)
    ]
    counts = [message for *_, message in tasks[1 : 1 + len(stages)]]
    assert counts[0] == "attempts: 1, steps: 1"
    assert [each for each in counts if not re.fullmatch(r"([a-z ]+: \d+(, |$))+", each)] == []
    with graph_session(graph_memory._skill.settings) as session:
        found = session.run("MATCH (s:Skill {group_id: $skill}) RETURN s.name", skill=graph_memory.skill)
        assert found.value() == [graph_memory.skill]


def test_our_errors_come_through_and_telemetry_is_off(skill, home):
    script = f"""
from forge_memory.core.errors import NotFoundError
from forge_memory.core.settings import Settings
from forge_memory.workers.flow_runner import run_dream_flow
try:
    run_dream_flow(Settings.from_environment(), {skill!r})
except NotFoundError:
    import os, psutil
    from prefect.settings import get_current_settings
    settings = get_current_settings()
    print(settings.server.analytics_enabled, os.environ["DO_NOT_TRACK"], psutil.Process().children())
"""
    process = start(home, "-c", script, PREFECT_SERVER_ANALYTICS_ENABLED="true")
    assert process.communicate() == ("False 1 []\n", "")


FAILING_STAGE = """
import sys
from forge_memory.postgres import context
from forge_memory.core.settings import Settings
from forge_memory.workers import flow_runner
from forge_memory.workers import setup
from dream.batch import Stage

def quote(batch):
    raise KeyError([each.attempt.actions for each in batch.traces.values()])

def hang_up(batch):
    batch.archive._connection.close()
    batch.archive.holds()

home = Settings.from_environment().home / "prefect"
setup.configure(home, flow_runner._DEFAULTS)
flow, first = setup.load_flow("dream_flow"), context.STAGES[0]
with flow_runner._prefect_server(home):
    for run in (quote, hang_up):
        context.STAGES = (first, Stage("broken", run))
        try:
            flow(sys.argv[1])
        except Exception as error:
            print(type(error).__name__, error)
        flow_runner._wait_for_task_runs(3)

    import functools, gc, prefect, weakref

    @prefect.flow
    def lets_go():
        call = functools.partial(dict)
        watched = weakref.ref(call)
        flow.fn.__globals__["run_stage"]("counts", call)
        del call
        gc.collect()
        return watched() is None

    print("Let go:", lets_go())
"""


def test_a_stages_error_comes_through_and_prefect_keeps_no_stored_text_or_batch(memory, home):
    memory.run().item("ntp").record("chronyc makestep", True)
    printed, said = start(home, "-c", FAILING_STAGE, memory.skill, PREFECT_LOGGING_LEVEL="INFO").communicate()
    fault, outage = printed.splitlines()[:2]
    assert fault == "RuntimeError KeyError: see the traceback"
    assert outage.startswith("UnavailableError ")
    assert "Let go: True" in printed
    with closing(sqlite3.connect(home / "prefect" / "prefect.db")) as prefect:
        tasks = prefect.execute(
            """SELECT t.name, t.state_type FROM task_run t JOIN flow_run f ON f.id = flow_run_id
               WHERE f.name = ? ORDER BY t.start_time""",
            [f"dream-{memory.skill}"],
        ).fetchall()
        stored = "".join(prefect.iterdump())
    assert [(name.rpartition("-")[0], state) for name, state in tasks] == 2 * [
        ("consolidate", "FAILED"),
        ("read", "COMPLETED"),
        ("broken", "FAILED"),
    ]
    assert "KeyError" in stored and "chronyc" not in stored + said
    assert memory.dream(graph=False).attempts == 1


def test_a_configured_server_that_is_down_is_one_clear_error(memory, home, closed_port, tmp_path):
    process = start(
        home,
        *("-m", "forge_memory", "dream", "--skill", memory.skill),
        PREFECT_API_URL=f"http://127.0.0.1:{closed_port}/api",
        PREFECT_HOME=str(tmp_path),
    )
    printed, said = process.communicate()
    assert (process.returncode, printed, len(said.splitlines())) == (1, "", 1)
    assert "Check PREFECT_API_URL" in said


def test_only_this_homes_abandoned_server_is_stopped(tmp_path):
    def server(owner):
        command = [sys.executable, "-c", "print(); input()", flow_runner._SERVER_APP]
        environment = os.environ | {flow_runner._OWNER: str(owner)}
        return subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    with server(tmp_path / "ours") as ours, server(tmp_path / "theirs") as theirs:
        assert ours.stdout.readline() and theirs.stdout.readline()
        flow_runner._stop_abandoned_servers(tmp_path / "ours")
        assert ours.wait() < 0
        theirs.communicate(b"\n")
        assert theirs.returncode == 0
