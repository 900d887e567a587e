"""The local Postgres, with pgvector."""

import signal
import subprocess
from pathlib import Path

import psutil

from forge_memory.core.errors import UnavailableError
from forge_memory.core.folder_locks import staged
from forge_memory.core.notices import last_lines
from forge_memory.core.private_files import write_private
from forge_memory.stack import processes
from forge_memory.stack.account import Account, account_for
from forge_memory.stack.conda import CondaPrograms
from forge_memory.stack.ports import LOOPBACK
from forge_memory.stack.server import LocalServer

DATABASE = "forge_memory"
PROGRAMS = CondaPrograms(
    name="postgres",
    description="Postgres 18 and pgvector from conda-forge (42 MB, once)",
    specs=("postgresql=18", "pgvector=0.8"),
)

_SETTINGS = """\
# Written at each start. Use ALTER SYSTEM for settings of your own.
listen_addresses = '{host}'
port = {port}
# The path of a socket may be only about 100 bytes long, and a home's may be longer.
unix_socket_directories = ''
max_connections = 200
"""


class PostgresServer(LocalServer):
    name = "postgres"
    title = "Postgres"
    scheme = "postgresql"
    user = "postgres"
    url_path = f"/{DATABASE}"
    # "Fast" shutdown. SIGTERM would wait for every client to leave.
    stop_signal = signal.SIGINT

    def is_installed(self) -> bool:
        return PROGRAMS.is_in(self.home)

    def process(self) -> psutil.Process | None:
        return processes.find(self.pid_file, self.data / "postmaster.pid", argument=str(self.data))

    def was_stopped(self) -> bool:
        """By `stop`, and not by a crash, which leaves the pid behind."""
        return not self.pid_file.exists() and self.process() is None

    def _prepare(self) -> list[str | Path]:
        programs = PROGRAMS.fetch(self.home) / "bin"
        account = account_for(programs / "postgres")
        if not self.data.exists():
            self._initialise(programs, account)
        account.take_over(self.data)
        # Its process is gone, but Postgres would take any other process with that pid for a live server.
        (self.data / "postmaster.pid").unlink(missing_ok=True)
        return [*account.launcher, programs / "postgres", "-D", self.data]

    def _initialise(self, programs: Path, account: Account) -> None:
        with staged(self.data) as draft:
            account.take_over(draft)
            result = subprocess.run(
                [
                    *account.launcher,
                    programs / "initdb",
                    f"--pgdata={draft}",
                    f"--username={self.user}",
                    f"--pwfile={self.password_file}",
                    "--auth=scram-sha-256",
                    "--encoding=UTF8",
                    # Postgres's own collation, which no upgrade of the system can reorder under an index.
                    "--locale-provider=builtin",
                    "--builtin-locale=C.UTF-8",
                ],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                cwd=self.folder,
                env={**processes.plain_environment(), "TZ": "UTC"},
            )
            if result.returncode != 0:
                raise UnavailableError(
                    f"Could not create the database in {self.data}:\n{last_lines(result.stderr)}\n"
                    "Mend that and try again, or set FORGE_MEMORY_HOME to another folder."
                )
            with (draft / "postgresql.conf").open("a", encoding="utf-8") as settings:
                settings.write("include = '../postgresql.conf'\n")

    def _configure(self, port: int) -> None:
        write_private(self.folder / "postgresql.conf", _SETTINGS.format(host=LOOPBACK, port=port))

    def _accepts_queries(self) -> bool:
        import psycopg
        from psycopg import sql

        try:
            with psycopg.connect(
                host=LOOPBACK,
                hostaddr=LOOPBACK,
                port=self.port(),
                user=self.user,
                password=self.password(),
                dbname="postgres",
                sslmode="disable",
                connect_timeout=5,
                autocommit=True,
            ) as connection:
                known = connection.execute("SELECT 1 FROM pg_database WHERE datname = %s", [DATABASE])
                if known.fetchone() is None:
                    connection.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(DATABASE)))
        except psycopg.OperationalError as error:
            if "password authentication failed" in str(error):
                raise self._password_problem("was refused") from error
            return False
        return True
