"""The life of a local server, which is the same for Postgres and Neo4j."""

import secrets
import signal
from abc import ABC, abstractmethod
from pathlib import Path

import psutil

from forge_memory.core.decoding import to_text
from forge_memory.core.errors import AccessError, UnavailableError
from forge_memory.core.folder_locks import locked
from forge_memory.core.notices import last_lines, notice
from forge_memory.core.polling import poll
from forge_memory.core.private_files import explaining_os_errors, make_private_folder, write_private
from forge_memory.stack import ports, processes
from forge_memory.stack.processes import read_number

_START_ATTEMPTS = 3
_START_SECONDS = 300
_STOP_SECONDS = 60


class LocalServer(ABC):
    """One server, whose state is the files in its folder under the home."""

    name: str
    title: str
    scheme: str
    user: str
    url_path: str
    stop_signal: signal.Signals

    def __init__(self, home: Path) -> None:
        self.home = home.resolve()
        self.folder = self.home / self.name
        self.data = self.folder / "data"
        self.log = self.folder / "server.log"
        self.password_file = self.folder / "password"
        self.port_file = self.folder / "port"
        self.pid_file = self.folder / "pid"
        # Holds the pid once that process has answered a query, so that later calls need no connection.
        self.ready_file = self.folder / "ready"

    @abstractmethod
    def is_installed(self) -> bool: ...

    @abstractmethod
    def process(self) -> psutil.Process | None:
        """The server, if it is starting, running or stopping."""

    @abstractmethod
    def _prepare(self) -> list[str | Path]:
        """Fetch and initialise what is missing, and return the command that starts the server."""

    @abstractmethod
    def _configure(self, port: int) -> None: ...

    @abstractmethod
    def _accepts_queries(self) -> bool: ...

    def url(self) -> str:
        """Its URL with credentials, after starting it if need be."""
        with explaining_os_errors(self.folder):
            if not self._is_ready():
                with locked(self.folder):
                    if not self._is_ready():
                        self._bring_up()
            credentials = f"{self.user}:{self.password()}"
            return f"{self.scheme}://{credentials}@{ports.LOOPBACK}:{self.port()}{self.url_path}"

    def address(self) -> str | None:
        port = self.port()
        return None if port is None else f"{self.scheme}://{ports.LOOPBACK}:{port}{self.url_path}"

    def port(self) -> int | None:
        return read_number(self.port_file)

    def stop(self) -> bool:
        """Stop it, and say whether it was running."""
        with explaining_os_errors(self.folder):
            if not self.folder.exists():
                return False
        with locked(self.folder):
            self.ready_file.unlink(missing_ok=True)
            process = self.process()
            if process is not None:
                try:
                    processes.stop(process, self.stop_signal, patience=_STOP_SECONDS)
                except psutil.AccessDenied as error:
                    raise AccessError(
                        f"You may not stop {self.title} (pid {process.pid}). Ask the user who started it."
                    ) from error
            self.pid_file.unlink(missing_ok=True)
        return process is not None

    def _is_ready(self) -> bool:
        process = self.process()
        return process is not None and process.pid == read_number(self.ready_file) and bool(self.port())

    def _bring_up(self) -> None:
        from tenacity import Retrying, retry_if_not_result, stop_after_attempt, wait_incrementing

        make_private_folder(self.folder)
        self.ready_file.unlink(missing_ok=True)
        if not self.password_file.exists() and not self.data.exists():
            write_private(self.password_file, secrets.token_hex(24))
        self.password()
        # An interrupted caller may have left the server half started or half stopped.
        process = self.process()
        if process is not None and self.port() is None:
            processes.stop(process, self.stop_signal, patience=_STOP_SECONDS)
        if self._becomes_ready(process):
            return
        command = self._prepare()
        if self.log.exists():
            self.log.replace(self.log.with_suffix(".previous.log"))
        # Another program may take the port first, and the children of a killed server take a moment to end.
        tries = Retrying(
            retry=retry_if_not_result(bool),
            stop=stop_after_attempt(_START_ATTEMPTS),
            wait=wait_incrementing(start=1, increment=1),
            retry_error_callback=lambda _: False,
        )
        if not tries(lambda: self._launch(command, announce=tries.statistics["attempt_number"] == 1)):
            raise self._failure("stopped as it started")

    def _launch(self, command: list[str | Path], *, announce: bool) -> bool:
        port = self._claim_port()
        self._configure(port)
        if announce:
            notice(f"starting {self.title} on {ports.LOOPBACK}:{port}; `forge-memory down` stops it")
        return self._becomes_ready(processes.start_detached(command, log=self.log, pid_file=self.pid_file))

    def _becomes_ready(self, process: psutil.Process | None) -> bool:
        if process is None:
            return False

        def answers_or_ended() -> bool:
            return not processes.is_alive(process) or (
                ports.answers(ports.LOOPBACK, self.port() or 0) and self._accepts_queries()
            )

        if not poll(answers_or_ended, every=processes.POLL_SECONDS, seconds=_START_SECONDS):
            raise self._failure(f"did not answer within {_START_SECONDS} seconds")
        if is_alive := processes.is_alive(process):
            write_private(self.ready_file, str(process.pid))
        return is_alive

    def _claim_port(self) -> int:
        previous = self.port()
        if previous and ports.is_free(previous):
            return previous
        port = ports.free_port()
        write_private(self.port_file, str(port))
        if previous:
            notice(
                f"another program took port {previous}, so {self.title} moves to {port}; "
                "`forge-memory env` prints the new URL"
            )
        return port

    def password(self) -> str:
        try:
            return self.password_file.read_text(encoding="utf-8").strip()
        except FileNotFoundError as error:
            raise self._password_problem("is missing") from error

    def _password_problem(self, problem: str) -> AccessError:
        return AccessError(
            f"The password of the local {self.title}, in {self.password_file}, {problem}. Restore that file, "
            f"or run `forge-memory down` and move {self.folder} away to start with an empty database."
        )

    def _telling_log(self) -> Path:
        return self.log

    def _failure(self, what_happened: str) -> UnavailableError:
        log = self._telling_log()
        output = to_text(log.read_bytes()) if log.exists() else ""
        return UnavailableError(
            f"The local {self.title} {what_happened}. Its log, {log}, ends:\n{last_lines(output)}\n"
            "Mend that, then run `forge-memory down` and `forge-memory up`."
        )
