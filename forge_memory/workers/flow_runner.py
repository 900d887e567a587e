"""Run the dream flow from the command line, with Prefect kept quiet and inside our home."""

import contextlib
import os
import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

from dream.decide import STAGES
from forge_memory.core.folder_locks import locked
from forge_memory.core.settings import Settings
from forge_memory.engine.transaction import NO_DREAM
from forge_memory.workers import setup

_FLOW = "dream_flow"
_SERVER_APP = "prefect.server.api.server:create_app"
_OWNER = "FORGE_MEMORY_PREFECT_OWNER"
_RECORDING_SECONDS = 30
_DEFAULTS = {
    # The command reports what happened. Prefect would add a line for each step, and tracebacks.
    "PREFECT_LOGGING_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_ROOT_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL",
    "PREFECT_SERVER_LOGGING_LEVEL": "CRITICAL",
    "PREFECT_SERVER_ALLOW_EPHEMERAL_MODE": "true",
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "180",
}


def run_dream_flow(settings: Settings, skill: str) -> str:
    """Returns the dream's id. Prefect reads its settings once, so call this before anything imports it."""
    home = settings.home / "prefect"
    setup.configure(home, _DEFAULTS)
    setup.collect_garbage_less_often()
    # Importing Prefect sends warnings to its log, where the user would not see that the graph is behind.
    show_warning = warnings.showwarning
    with contextlib.redirect_stdout(sys.stderr):
        flow = setup.load_flow(_FLOW)
        warnings.showwarning = show_warning
        with _prefect_server(home) as is_temporary:
            dream_id = str(flow(skill))
            if is_temporary:
                _wait_for_task_runs(_task_runs_of(dream_id))
            return dream_id


@contextlib.contextmanager
def _prefect_server(home: Path) -> Iterator[bool]:
    """The user's own server, or else (True) a temporary one. Those share a SQLite file, and take turns."""
    from prefect.settings import get_current_settings

    if get_current_settings().api.url:
        setup.reach("Check PREFECT_API_URL, or unset it to use a temporary server.")
        yield False
        return
    with locked(home):
        _stop_abandoned_servers(home)
        os.environ[_OWNER] = str(home)
        try:
            setup.reach(f"If its database in {os.environ['PREFECT_HOME']} is damaged, delete that folder.")
            yield True
        finally:
            _stop_temporary_server()


def _task_runs_of(dream_id: str) -> int:
    """The flow's own tasks, and one for each stage if the dream had anything to read."""
    from prefect import Task

    tasks = sum(isinstance(each, Task) for each in vars(sys.modules[setup.module_name(_FLOW)]).values())
    return tasks if dream_id == NO_DREAM else tasks + len(STAGES)


def _wait_for_task_runs(expected: int) -> None:
    """The server records task runs a while after it hears of them, and must not be stopped first."""
    from prefect import get_client
    from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterId
    from prefect.client.schemas.sorting import FlowRunSort

    deadline = time.monotonic() + _RECORDING_SECONDS
    with get_client(sync_client=True) as client:
        ids = [run.id for run in client.read_flow_runs(sort=FlowRunSort.START_TIME_DESC, limit=1)]
        while time.monotonic() < deadline:
            runs = client.read_task_runs(flow_run_filter=FlowRunFilter(id=FlowRunFilterId(any_=ids)))
            if sum(bool(run.state and run.state.is_final()) for run in runs) >= expected:
                return
            time.sleep(0.2)


def _stop_temporary_server() -> None:
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.server.api.server import SubprocessASGIServer

    # Task runs reach the server as events, which a background thread sends.
    EventsWorker.drain_all()
    APILogWorker.drain_all()
    SubprocessASGIServer().stop()


def _stop_abandoned_servers(home: Path) -> None:
    """A command that is killed leaves its server running. With the lock in hand, no live command has one."""
    import psutil

    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if _SERVER_APP in process.cmdline() and process.environ().get(_OWNER) == str(home):
                process.kill()
