"""Several real processes act as one server."""

import os
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx
import psutil
import pytest

from forge_memory import Memory
from forge_memory.core.polling import poll
from forge_memory.postgres import tokens as stored_tokens
from forge_memory.server.rates import RateLimiter
from forge_memory.server.tokens import Tokens

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="several processes need Linux")

RATE = 150


class Running:
    def __init__(self, process, skill, tokens, cleanup):
        self.process, self.skill, self.tokens, self.minted, self.cleanup = process, skill, tokens, [], cleanup
        self.url = re.search(r"http://[\d.:]+\d", process.stderr.readline())[0]

    def token(self, role="agent"):
        token, secret = self.tokens.create([self.skill], role=role)
        self.minted.append(token.id)
        return secret

    def children(self):
        return psutil.Process(self.process.pid).children()

    def one_client_each(self):
        """By the id of the process that holds its connection. They have no token yet."""
        clients, secret = {}, self.token()
        while len(clients) < 2:
            client = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
            self.cleanup.callback(client.close)
            answer = client.get("/v1/me", headers=bearer(secret)).raise_for_status()
            port = answer.extensions["network_stream"].get_extra_info("client_addr")[1]
            for child in self.children():
                if any(each.raddr and each.raddr.port == port for each in child.net_connections("tcp")):
                    clients[child.pid] = client
        return clients

    def logged(self, event):
        return next(line for line in self.process.stderr if event in line)


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


@contextmanager
def running(skill, postgres_url):
    command = [sys.executable, "-m", "forge_memory", "serve", "--port=0", "--processes=2"]
    with (
        subprocess.Popen([*command, f"--rate-limit={RATE}"], stderr=subprocess.PIPE, text=True) as process,
        ExitStack() as cleanup,
    ):
        cleanup.callback(process.terminate)
        server = Running(process, skill, Tokens(postgres_url), cleanup)
        yield server
    with stored_tokens.transaction(postgres_url) as connection:
        connection.execute("DELETE FROM _forge.tokens WHERE id = ANY(%s)", [server.minted])


@pytest.fixture(scope="module")
def several(operator, postgres_url):
    with running(operator.skill, postgres_url) as server:
        yield server


def test_the_rate_limit_counts_the_requests_to_every_process(several):
    clients, headers = [*several.one_client_each().values()], bearer(several.token())
    statuses = [clients[turn % 2].get("/v1/me", headers=headers).status_code for turn in range(RATE + 2)]
    assert statuses == [200] * RATE + [429] * 2


def test_a_window_ends_after_a_minute():
    now = [0.0]
    rates = RateLimiter(lambda: now[0])
    assert [rates.wait_for("ana", 1), rates.wait_for("bo", 1)] == [0, 0]
    now[0] = 45.5
    assert rates.wait_for("ana", 1) == 15
    now[0] = 60
    assert rates.wait_for("ana", 1) == 0


def test_a_sign_in_and_a_revocation_hold_in_every_process(several):
    one, other = several.one_client_each().values()
    secret = several.token()
    link = f"/sign-in?code={several.tokens.link_code(several.minted[-1])}"
    assert [one.get(link).status_code, other.get(link).status_code] == [303, 401]
    other.cookies = one.cookies

    def statuses():
        return {c.get("/v1/me", headers=h).status_code for c in (one, other) for h in ({}, bearer(secret))}

    assert statuses() == {200}
    several.tokens.revoke(several.minted[-1])
    assert statuses() == {401}


def test_mcp_goes_on_in_another_process(several):
    one, other = several.one_client_each().values()
    headers = bearer(several.token()) | {"Accept": "application/json, text/event-stream"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
    assert "result" in one.post("/mcp", json=message, headers=headers).json()
    message = {"jsonrpc": "2.0", "id": 2, "method": "tools/list"}
    assert other.post("/mcp", json=message, headers=headers).json()["result"]["tools"]


def test_runs_that_end_in_any_process_are_dreamt_of_in_one(several, operator):
    clients, headers = several.one_client_each(), bearer(several.token())
    (dreamer,) = (each for each in several.children() if each.pid not in clients)
    for number, client in enumerate(clients.values()):
        run = operator.run()
        run.item(number).record(f"fix{number}", True)
        client.post(f"/v1/skills/{several.skill}/runs/close", json={"id": run.id}, headers=headers)
        assert several.skill in several.logged("dream.finished")
    assert operator.dream(graph=False).attempts == 0
    has_model = [e for e in several.children() if any("onnxruntime" in m.path for m in e.memory_maps())]
    assert has_model == [dreamer]


def test_metrics_add_up_and_outlive_a_process_which_is_replaced(several):
    clients, headers = several.one_client_each(), bearer(several.token())
    (doomed, one), (_, other) = clients.items()

    def not_found(client):
        text = client.get("/metrics", headers=headers).text
        return float(re.search(r'http_responses_total{status="404"} (\S+)', text)[1])

    for client in (one, one, other):
        client.get("/nowhere", headers=headers)
    assert [not_found(one) >= 2, not_found(other)] == [True, 3]
    os.kill(doomed, signal.SIGKILL)
    assert f"pid={doomed} status=-9" in several.logged("process.ended")
    replaced = several.one_client_each()
    assert doomed not in replaced
    assert [not_found(client) for client in replaced.values()] == [3, 3]


def test_a_stop_lets_the_request_under_way_finish(several, operator):
    """It stops the server, so it comes after the others that share it."""
    children, database = several.children(), operator._skill.database
    remote = Memory(url=several.url, token=several.token())

    def refuses():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", httpx.URL(several.url).port)) != 0

    with ThreadPoolExecutor() as pool:
        with database.transaction() as connection:
            connection.execute("LOCK TABLE runs")
            started = pool.submit(remote.run, id="late")
            waiting = "SELECT 1 FROM pg_locks WHERE relation = 'runs'::regclass AND NOT granted"
            assert poll(lambda: bool(connection.execute(waiting).fetchall()), every=0.02, seconds=60)
            several.process.terminate()
            assert poll(refuses, every=0.02, seconds=60)
        assert started.result().id == "late"
    assert (several.process.stderr.read().splitlines()[-1], several.process.wait(60)) == ("Stopped.", 0)
    assert not any(each.is_running() for each in children)


def test_no_process_outlives_a_supervisor_that_is_killed(operator, postgres_url):
    with running(operator.skill, postgres_url) as server:
        server.one_client_each()
        server.process.kill()
        server.process.stderr.read()  # It ends when the last process that shares it does.
        with pytest.raises(httpx.ConnectError):
            httpx.get(f"{server.url}/v1/health", trust_env=False)
