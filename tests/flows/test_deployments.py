"""Workers and a real Prefect server, which the tests share and use in order.

FORGE_MEMORY_TEST_SKILLS=20 runs the full form.
"""

import itertools
import json
import os
import secrets
import signal
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import psycopg
import pytest

from benchmarks.cluster import Cluster, new_database, until
from forge_memory import Memory
from forge_memory.core.settings import Settings
from forge_memory.graph.connection import graph_session
from forge_memory.postgres import claims, connections
from forge_memory.postgres.skills import drop_skill, list_skills
from tests.compatibility.json_fields import assert_fields_kept

SKILLS = [f"test_{secrets.token_hex(6)}" for _ in range(int(os.environ.get("FORGE_MEMORY_TEST_SKILLS", 4)))]
ACTION = "timedatectl set-ntp true"


@pytest.fixture(scope="module")
def url(postgres_url, neo4j_url):
    """A database of its own, as workers dream every skill that they find."""
    with new_database(postgres_url) as own, pytest.MonkeyPatch.context() as patch:
        patch.setenv("FORGE_MEMORY_POSTGRES_URL", own)
        patch.setenv("FORGE_MEMORY_NEO4J_URL", neo4j_url)
        yield own
        for skill in list_skills(own):
            drop_skill(own, skill)
        connections.close_pool(own)
        with graph_session(Settings.from_environment()) as session:
            session.run("MATCH (n) WHERE n.group_id IN $skills DETACH DELETE n", skills=SKILLS).consume()


@pytest.fixture(scope="module")
def prefects_url(postgres_url):
    with new_database(postgres_url) as own:
        yield own


@pytest.fixture(scope="module")
def cluster(url, prefects_url, tmp_path_factory):
    with closing(Cluster(tmp_path_factory.mktemp("prefect"))) as started:
        started.start_server(prefects_url)
        for skill in SKILLS:
            Memory(skill).run(id="run").item("ntp", "Turn on time synchronisation").record(ACTION, True)
        until(started.answers)
        # On the next 29 February.
        deployed = started.command("deploy", "--cron", "0 0 29 2 *", "--json")
        assert deployed.returncode == 0, deployed.stderr
        assert json.loads(deployed.stdout)["deployments"][0] == "forge-memory-dream/forge-memory"
        assert_fields_kept("deploy", json.loads(deployed.stdout))
        yield started


def end_run(skill):
    Memory(skill).run(id="run").close()


def count(url, skill, table):
    with psycopg.connect(url) as connection:
        return connection.execute(f"SELECT count(*) FROM {skill}.{table}").fetchone()[0]


def lessons_in_the_graph():
    with graph_session(Settings.from_environment()) as session:
        query = "MATCH (l:Lesson) WHERE l.group_id IN $skills RETURN l.group_id"
        return sorted(session.run(query, skills=SKILLS).value())


def worker_of(run):
    return run["labels"]["prefect.worker.name"]


def test_each_ended_run_is_dreamt_once_though_a_worker_is_killed_mid_dream(cluster, url):
    before_commit, before_graph, *others = SKILLS
    with psycopg.connect(url) as blocker, ExitStack() as held:
        blocker.execute(f"LOCK TABLE {before_commit}.lessons IN SHARE MODE")
        held.enter_context(claims.waited_for(url, f"forge-memory graph {before_graph}"))
        end_run(before_commit)
        end_run(before_graph)
        cluster.start_worker("first", limit=3)
        waiting = "SELECT 1 FROM pg_locks WHERE relation = %s::regclass AND NOT granted"
        until(lambda: blocker.execute(waiting, [f"{before_commit}.lessons"]).fetchone())
        until(lambda: count(url, before_graph, "dreams"))
        cluster.start_worker("second", limit=2)
        until(lambda: "started!" in cluster.log("second"))
        assert len(cluster.dreams()) == 2, "a run that is still open asks for no dream"
        for skill in others:
            end_run(skill)
        until(lambda: cluster.dreams(state="Completed"))
        assert [worker_of(run) for skill in SKILLS[:2] for run in cluster.dreams(skill, "Running")] == 2 * [
            "first"
        ]
        cluster.kill("first")
        assert (count(url, before_commit, "pending"), count(url, before_graph, "pending")) == (1, 0)
        assert before_graph not in lessons_in_the_graph()

    until(lambda: len(cluster.dreams(state="Completed")) == len(SKILLS))
    assert sorted(run["parameters"]["skill"] for run in cluster.dreams()) == sorted(SKILLS)
    for skill in SKILLS:
        assert [count(url, skill, table) for table in ("pending", "dreams", "lessons")] == [0, 1, 1]
    assert lessons_in_the_graph() == sorted(SKILLS)
    for skill in (before_commit, before_graph):
        (run,) = cluster.dreams(skill)
        assert (run["run_count"], worker_of(run)) == (2, "second")
        assert "Crashed" in dict(cluster.history(run))


def test_runs_of_one_skill_take_turns_across_workers(cluster, url):
    skill = SKILLS[2]
    cluster.start_worker("third", limit=2)
    with claims.waited_for(url, claims.of_skill(skill)):
        ids = {cluster.request(skill)["id"] for _ in range(3)}
        until(lambda: len(claims.held(url, [claims.of_run(id) for id in ids])) == 3)
    until(lambda: len(cluster.dreams(skill, "Completed")) == 4)
    runs = [run for run in cluster.dreams(skill) if run["id"] in ids]
    assert {worker_of(run) for run in runs} == {"second", "third"}
    spans = sorted(
        (times["Running"], times["Completed"]) for times in (dict(cluster.history(run)) for run in runs)
    )
    assert all(earlier[1] <= later[0] for earlier, later in itertools.pairwise(spans))


def test_the_schedule_dreams_every_skill_even_if_its_run_never_ended(cluster, url):
    kept = SKILLS[:2]
    for skill in SKILLS[2:]:
        drop_skill(url, skill)
    Memory(kept[0]).run(id="crashed").item("disk", "The disk is full").record(
        "journalctl --vacuum-size=1G", True
    )
    # Cron cannot say "in a few seconds".
    soon = datetime.now(UTC) + timedelta(seconds=5)
    deployment = cluster.deployment("sweep")
    cluster.api.patch(
        f"/deployments/{deployment['id']}/schedules/{deployment['schedules'][0]['id']}",
        json={"schedule": {"interval": 86_400, "anchor_date": soon.isoformat(), "timezone": "UTC"}},
    ).raise_for_status()
    until(lambda: all(len(cluster.dreams(skill, "Completed")) >= 2 for skill in kept))
    assert [count(url, skill, "lessons") for skill in kept] == [2, 1]


def test_a_run_that_keeps_failing_waits_longer_and_is_given_up(cluster):
    run = cluster.request("no_such_skill")
    until(lambda: [name for name, _ in cluster.history(run)].count("AwaitingRetry") == 2)
    (waiting,) = cluster.dreams("no_such_skill", "AwaitingRetry")
    assert "There is no skill" in waiting["state"]["message"]
    assert datetime.fromisoformat(waiting["next_scheduled_start_time"]) > dict(cluster.history(run))[
        "Failed"
    ] + timedelta(seconds=59)
    for tries in (3, 4):
        cluster.post(
            f"/flow_runs/{run['id']}/set_state", state={"type": "FAILED", "name": "Failed"}, force=True
        )
        until(lambda tries=tries: [name for name, _ in cluster.history(run)].count("AwaitingRetry") == tries)
    cluster.post(f"/flow_runs/{run['id']}/set_state", state={"type": "FAILED", "name": "Failed"}, force=True)
    until(lambda: cluster.dreams("no_such_skill", "GaveUp"))


@pytest.mark.parametrize("ctrl_c", [False, True])
def test_a_worker_that_is_stopped_hands_its_dream_back(cluster, url, ctrl_c):
    skill = SKILLS[1]
    before = lessons_in_the_graph().count(skill)
    if ctrl_c:
        cluster.start_worker("fourth", limit=1)
    with claims.waited_for(url, f"forge-memory graph {skill}"):
        title, action = ("Lock root", "passwd -l root") if ctrl_c else ("Turn off swap", "swapoff --all")
        Memory(skill).run(id="run").item(title, title).record(action, True)
        end_run(skill)
        (run,) = until(lambda: cluster.dreams(skill, "Running"))
        stopped = cluster.processes[worker_of(run)]
        if ctrl_c:
            os.killpg(stopped.pid, signal.SIGINT)  # A terminal sends it to the dream's process too.
        else:
            stopped.terminate()
        assert stopped.wait(120) == 0
        assert "Traceback" not in cluster.log(worker_of(run)).rpartition("submitting flow run")[2]
    until(lambda: run["id"] in [each["id"] for each in cluster.dreams(skill, "Completed")])
    states = dict(cluster.history(run))
    assert "Crashed" in states and "Failed" not in states
    assert lessons_in_the_graph().count(skill) == before + 1


def test_deploying_again_replaces_the_schedule(cluster):
    assert cluster.command("deploy", "--cron", "0 4 29 2 *", "--timezone", "Asia/Tokyo").returncode == 0
    (schedule,) = [each["schedule"] for each in cluster.deployment("sweep")["schedules"]]
    assert (schedule["cron"], schedule["timezone"]) == ("0 4 29 2 *", "Asia/Tokyo")


@pytest.mark.parametrize(
    ("arguments", "variables", "words"),
    [
        (["deploy", "--cron", "nightly"], {}, "--cron must be like"),
        (["deploy"], {"PREFECT_API_AUTH_STRING": "prefect:wrong"}, "401 Unauthorized"),
        (["worker", "--pool", "other"], {}, "forge-memory deploy --pool other"),
        (["worker"], {"FORGE_MEMORY_POSTGRES_URL": ""}, "needs FORGE_MEMORY_POSTGRES_URL"),
    ],
)
def test_a_mistake_is_one_clear_line(cluster, arguments, variables, words):
    result = cluster.command(*arguments, **variables)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1), result.stderr
    assert words in result.stderr


def test_no_credential_and_no_stored_text_reaches_prefect_or_a_log(cluster, url, neo4j_url, prefects_url):
    with psycopg.connect(prefects_url) as prefect:
        tables = prefect.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()
        stored = str([prefect.execute(f'SELECT t::text FROM "{table}" t').fetchall() for (table,) in tables])
        assert prefect.execute("SELECT 1 FROM log WHERE message LIKE '%Traceback%'").fetchone()
    logged = "".join(file.read_text() for file in cluster.folder.glob("*.log"))
    assert SKILLS[0] in stored and SKILLS[0] in logged
    for secret in (urlsplit(url).password, urlsplit(neo4j_url).password, cluster.password, ACTION):
        assert secret not in stored + logged
