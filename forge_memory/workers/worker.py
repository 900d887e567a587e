"""A Prefect worker that forks each run from a warm process, where a new interpreter would take seconds."""

import asyncio
import multiprocessing
import signal
import socket
import threading
from typing import Any

from anyio.abc import TaskStatus
from prefect.client.schemas.objects import FlowRun
from prefect.workers.base import BaseJobConfiguration, BaseWorker, BaseWorkerResult

from forge_memory.workers.deployments import POOL_TYPE
from forge_memory.workers.setup import unavailable
from forge_memory.workers.watcher import Watcher

# This process has threads, so it cannot safely fork. The fork server has none.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(["forge_memory.workers.execution"])


class DreamWorker(BaseWorker[BaseJobConfiguration, Any, BaseWorkerResult]):
    type = POOL_TYPE

    def log(self, message: str) -> None:
        self._logger.info(message)

    async def run(
        self,
        flow_run: FlowRun,
        configuration: BaseJobConfiguration,
        task_status: TaskStatus[Any] | None = None,
    ) -> BaseWorkerResult:
        process = _processes.Process(target=_execute, args=(self.work_pool.name, flow_run.id))
        process.start()
        identifier = f"{socket.gethostname()}:{process.pid}"
        try:
            if task_status is not None:
                task_status.started(identifier)
            while process.exitcode is None:
                await asyncio.sleep(0.1)
        finally:
            # When the worker is stopped. The run's claim goes with its process, so it is tried again.
            process.kill()
            process.join()
        return BaseWorkerResult(identifier=identifier, status_code=process.exitcode)


def _execute(*arguments: Any) -> None:
    """Imported there, so that the worker itself does without Graphiti."""
    from forge_memory.workers.execution import execute

    execute(*arguments)


def work(postgres_url: str, pool: str, *, name: str | None, limit: int, poll: float) -> None:
    """Until SIGINT or SIGTERM."""
    # Warm the fork server first: a run that took long to start would be taken for lost.
    first = _processes.Process()
    first.start()
    first.join()
    threading.Thread(target=Watcher(postgres_url, pool, poll).watch, name="watcher", daemon=True).start()
    worker = DreamWorker(pool, name=name, limit=limit, prefetch_seconds=0, create_pool_if_not_found=False)
    asyncio.run(_until_signalled(worker))


async def _until_signalled(worker: DreamWorker) -> None:
    working = asyncio.create_task(worker.start(printer=worker.log))
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, working.cancel)
    try:
        await working
    except* asyncio.CancelledError:
        pass
    except* RuntimeError as errors:  # How Prefect gives up on a server that stays away.
        raise unavailable(errors.exceptions[0], "Start the worker again when it is back.") from None
