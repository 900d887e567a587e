"""The local Neo4j Community."""

import shutil
import signal
import socket
import subprocess
from pathlib import Path

import psutil

from forge_memory.core.errors import UnavailableError
from forge_memory.core.notices import last_lines
from forge_memory.core.private_files import make_private_folder, write_private
from forge_memory.stack import processes
from forge_memory.stack.java import NEO4J_VERSION, SHORT_RUN_OPTION, Neo4jProgram
from forge_memory.stack.ports import LOOPBACK
from forge_memory.stack.server import LocalServer

PROGRAM = Neo4jProgram(
    name="neo4j", description=f"Neo4j Community {NEO4J_VERSION} with Maven (GPL-3.0, 123 MB, once)"
)

_SETTINGS = """\
# Written at each start.
server.bolt.listen_address={host}:{port}
server.bolt.advertised_address={host}:{port}
server.http.enabled=false
server.https.enabled=false
dbms.usage_report.enabled=false
client.allow_telemetry=false
server.memory.pagecache.size=256m
db.tx_log.preallocate=false
db.tx_log.rotation.retention_policy=keep_none
# Stopping otherwise waits ten seconds for idle network threads.
internal.dbms.bolt.netty_server_shutdown_quiet_period=0
"""


class Neo4jServer(LocalServer):
    name = "neo4j"
    title = "Neo4j"
    scheme = "bolt"
    user = "neo4j"
    url_path = ""
    stop_signal = signal.SIGTERM

    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self._conf = self.folder / "conf"
        self._home_argument = f"--home-dir={self.folder}"
        # Exists until the first query succeeds. While it does, the store holds nothing and may be half made.
        self._unfinished_file = self.folder / "unfinished"

    def is_installed(self) -> bool:
        return PROGRAM.is_installed(self.home)

    def process(self) -> psutil.Process | None:
        return processes.find(self.pid_file, self.folder / "run" / "neo4j.pid", argument=self._home_argument)

    def _telling_log(self) -> Path:
        # Neo4j prints only what goes wrong before its own log is open.
        own_log = self.folder / "logs" / "neo4j.log"
        has_printed = self.log.exists() and self.log.stat().st_size > 0
        return own_log if own_log.exists() and not has_printed else self.log

    def _prepare(self) -> list[str | Path]:
        hosts = self._conf / "hosts"
        java = [*PROGRAM.java_command(self.home), f"-Djdk.net.hosts.file={hosts}"]
        make_private_folder(self._conf)
        # Neo4j looks up this machine's names as it starts. Given a hosts file, Java never asks DNS.
        write_private(hosts, f"{LOOPBACK} localhost {socket.gethostname()}\n")
        if self._unfinished_file.exists() or not self.data.exists():
            self._unfinished_file.touch()
            shutil.rmtree(self.data, ignore_errors=True)
            self._set_initial_password(java)
        entry_point = "org.neo4j.server.CommunityEntryPoint"
        return [*java, "-Xmx1g", entry_point, self._home_argument, f"--config-dir={self._conf}"]

    def _set_initial_password(self, java: list[str]) -> None:
        write_private(self._conf / "neo4j.conf", "")
        # In a file, so that `ps` does not show the password.
        arguments = self.folder / "arguments"
        write_private(arguments, f"org.neo4j.cli.AdminTool dbms set-initial-password {self.password()}")
        try:
            result = subprocess.run(
                [*java, SHORT_RUN_OPTION, f"@{arguments.name}"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                cwd=self.folder,
                env={**processes.plain_environment(), "NEO4J_HOME": str(self.folder)},
                umask=0o077,
            )
        finally:
            arguments.unlink(missing_ok=True)
        if result.returncode != 0:
            raise UnavailableError(
                "Could not set the password of the local Neo4j:\n"
                f"{last_lines(result.stdout.replace(self.password(), '***'))}\n"
                "Mend that and try again, or set FORGE_MEMORY_NEO4J_URL to a server of your own."
            )

    def _configure(self, port: int) -> None:
        write_private(self._conf / "neo4j.conf", _SETTINGS.format(host=LOOPBACK, port=port))

    def _accepts_queries(self) -> bool:
        from neo4j import GraphDatabase
        from neo4j.exceptions import AuthError, DriverError, Neo4jError

        try:
            with (
                GraphDatabase.driver(
                    f"bolt://{LOOPBACK}:{self.port()}",
                    auth=(self.user, self.password()),
                    connection_timeout=5,
                    connection_acquisition_timeout=10,
                ) as driver,
                driver.session() as session,
            ):
                session.run("RETURN 1").consume()
        except AuthError as error:
            raise self._password_problem("was refused") from error
        except (DriverError, Neo4jError):
            return False
        self._unfinished_file.unlink(missing_ok=True)
        return True
