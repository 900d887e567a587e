import socket
import subprocess
import sys

import psycopg
import pytest

from forge_memory import UnavailableError
from forge_memory.core.deadlines import deadline
from forge_memory.postgres import connections
from forge_memory.postgres.connections import one


@pytest.fixture
def database(memory):
    return memory._skill.database


def test_a_statement_that_hangs_ends_at_the_deadline(database):
    with (
        pytest.raises(UnavailableError, match="deadline"),
        deadline(0.3),
        database.transaction() as connection,
    ):
        connection.execute("SELECT pg_sleep(20)")
    assert database.read("SELECT 1 AS one")[0].one == 1


def test_a_server_that_never_greets_ends_at_the_deadline():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://nobody@127.0.0.1:{silent.getsockname()[1]}/nothing"
        with (
            pytest.raises(UnavailableError, match="deadline"),
            deadline(0.5),
            connections.translated(),
            connections.pooled(url),
        ):
            pass
    connections.close_pool(url)


def test_a_deadline_that_is_met_changes_nothing(database):
    with deadline(60), database.transaction() as connection:
        assert one(connection, "SELECT pg_sleep(0.25), 7 AS seven").seven == 7


def test_a_connection_that_the_server_ended_is_replaced(database, postgres_url):
    with database.transaction() as connection:
        ended = connection.info.backend_pid
    with psycopg.connect(postgres_url, autocommit=True) as operator:
        operator.execute("SELECT pg_terminate_backend(%s, 30000)", [ended])
    assert ended not in {database.read("SELECT pg_backend_pid() AS pid")[0].pid for _ in range(12)}


@pytest.mark.parametrize("user", ["ana", "o'brien; --", "back\\slash", "100%s", "%b 日本"])
def test_a_read_is_scoped_like_a_transaction_and_leaves_nothing_behind(database, postgres_url, user):
    query = "SELECT current_setting('forge.user_id') AS who, current_user::text AS role, %s::text AS echo"
    with database.transaction(user=user) as connection:
        expected = connection.execute(query, [user]).fetchall()
    assert database.read(query, [user], user=user) == expected == [(user, f"forge_{database.skill}", user)]
    for _ in range(10):
        with connections.pooled(postgres_url) as connection:
            assert one(connection, "SELECT current_user = session_user AS plain").plain


LIKE_WINDOWS = """
import os, random, select, sys, threading, uuid  # The standard library asks for these by platform.
import concurrent.futures.thread, logging
del os.fork, os.register_at_fork, select.poll
from forge_memory import Memory
with Memory(sys.argv[1]) as memory, memory.run() as run:
    run.item("disk", "Free the disk").record(["df -h"], passed=True)
    print(run.item("disk").recall().lessons[0].procedure)
"""


def test_a_run_needs_nothing_that_windows_lacks(memory):
    ran = subprocess.run([sys.executable, "-c", LIKE_WINDOWS, memory.skill], capture_output=True, text=True)
    assert ran.stdout == "['df -h']\n", ran.stderr
