"""Other people's servers: a Postgres of a given version, PgBouncer, and a front for user.project logins."""

import contextlib
import os
import select
import shutil
import signal
import socket
import socketserver
import struct
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import psycopg
import pytest

from forge_memory.stack import ports, postgres_server
from forge_memory.stack.account import account_for
from forge_memory.stack.conda import CondaPrograms
from forge_memory.stack.processes import plain_environment

PASSWORD = "only-for-tests"
PROGRAMS = {
    "oldest": CondaPrograms(
        name="postgres15",
        description="Postgres 15 and pgvector 0.5 from conda-forge",
        specs=("postgresql=15", "pgvector=0.5"),
    ),
    "newest": postgres_server.PROGRAMS,
}

# Nothing is reset between clients, so whatever one leaves behind is there for the tests to find.
_PGBOUNCER = """\
[databases]
alias = host=127.0.0.1 port={server} dbname=app auth_user=postgres
* = host=127.0.0.1 port={server} auth_user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = {folder}/users
admin_users = postgres
pool_mode = {mode}
default_pool_size = {size}
query_wait_timeout = 60
server_round_robin = 1
server_reset_query =
"""


def url(port, user="postgres", database="postgres"):
    return f"postgresql://{user}:{PASSWORD}@127.0.0.1:{port}/{database}"


@contextlib.contextmanager
def postgres(version, home):
    """Yields its port."""
    programs, port = PROGRAMS[version].fetch(home.resolve()) / "bin", ports.free_port()
    account = account_for(programs / "postgres")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "password").write_text(PASSWORD)
        account.take_over(folder)
        options = ["-Upostgres", "--pwfile=password", "--auth=scram-sha-256", "--no-sync", "--encoding=UTF8"]
        subprocess.run(
            [*account.launcher, programs / "initdb", "data", *options],
            cwd=folder,
            env=plain_environment(),
            check=True,
            stdout=subprocess.DEVNULL,
        )
        command = [
            *account.launcher,
            programs / "postgres",
            "-Ddata",
            "-F",
            "-h127.0.0.1",
            f"-p{port}",
            "-k",
            "",
        ]
        with _running(command, folder, url(port), signal.SIGINT):
            yield port


@contextlib.contextmanager
def pgbouncer(server, mode, size):
    """Yields its port."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    if program is None:
        pytest.skip("needs PgBouncer: apt install pgbouncer")
    port = ports.free_port()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "users").write_text(f'"postgres" "{PASSWORD}"\n')
        settings = _PGBOUNCER.format(server=server, port=port, folder=folder, mode=mode, size=size)
        (folder / "pgbouncer.ini").write_text(settings)
        # It refuses to run as root. From 1.23 on, TERM would wait for its clients.
        command = [program, *(["--user=nobody"] if os.geteuid() == 0 else []), "pgbouncer.ini"]
        with _running(command, folder, url(port), signal.SIGKILL):
            yield port


@contextlib.contextmanager
def _running(command, folder, ready_url, stop_signal):
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=plain_environment(), stdout=log, stderr=log) as process,
    ):
        try:
            give_up = time.monotonic() + 120
            while not _answers(ready_url):
                assert process.poll() is None and time.monotonic() < give_up, (folder / "log").read_text()
                time.sleep(0.05)
            yield
        finally:
            process.send_signal(stop_signal)


def _answers(address):
    with contextlib.suppress(psycopg.OperationalError), psycopg.connect(address):
        return True
    return False


@contextlib.contextmanager
def project_front(server, project):
    """Simulates a pooler for many projects, whose logins end in `.project`. Yields its port."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            client = self.request
            while len(startup := self.message()) == 4:
                client.sendall(b"N")  # No encryption.
            suffix = f".{project}\0".encode()
            if suffix not in startup:
                return
            startup = startup.replace(suffix, b"\0")
            with socket.create_connection(("127.0.0.1", server)) as upstream, contextlib.suppress(OSError):
                other = {client: upstream, upstream: client}
                for each in other:
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                upstream.sendall(struct.pack("!i", len(startup) + 4) + startup)
                while data := (ready := select.select([*other], [], [])[0][0]).recv(65536):
                    other[ready].sendall(data)

        def message(self):
            length = int.from_bytes(self.request.recv(4, socket.MSG_WAITALL))
            return self.request.recv(max(length - 4, 0), socket.MSG_WAITALL)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as front:
        front.daemon_threads = True
        threading.Thread(target=front.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield front.server_address[1]
        finally:
            front.shutdown()
