"""Keep Prefect quiet and inside our home, and find our flows. Importing this does not import Prefect."""

import contextlib
import gc
import importlib.util
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from forge_memory.core.bundled import bundled_folder
from forge_memory.core.errors import ForgeMemoryError, UnavailableError
from forge_memory.core.observing.events import cause, scrubbed
from forge_memory.core.private_files import explaining_os_errors, make_private_folder
from forge_memory.core.settings import silence_telemetry

if TYPE_CHECKING:
    from prefect import Flow


def configure(home: Path, defaults: Mapping[str, str]) -> None:
    """For a process of our own. Prefect reads its settings once, so call this before anything imports it."""
    silence_telemetry()
    if not os.environ.get("PREFECT_HOME"):
        with explaining_os_errors(home):
            make_private_folder(home)
        os.environ["PREFECT_HOME"] = str(home)
    for name, value in {"PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false", **defaults}.items():
        os.environ.setdefault(name, value)
    # A proxy cannot reach a server on this machine, and should not hear of it.
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    if exempt != "*":
        os.environ["no_proxy"] = os.environ["NO_PROXY"] = f"{exempt},127.0.0.1".lstrip(",")


def collect_garbage_less_often() -> None:
    """For a process of our own. A dream builds many objects and few cycles."""
    gc.set_threshold(100_000)


def module_name(flow: str) -> str:
    return f"forge_memory.flows.{flow}"


def load_flow(name: str) -> "Flow[..., Any]":
    """By path: a checkout keeps `flows/` outside the package, and a user's project may have its own."""
    if module_name(name) not in sys.modules:
        spec = importlib.util.spec_from_file_location(
            module_name(name), bundled_folder("flows") / f"{name}.py"
        )
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    flow: Flow[..., Any] = getattr(sys.modules[module_name(name)], name)
    return flow


@contextlib.contextmanager
def errors_scrubbed() -> Iterator[None]:
    """Prefect stores a failure's message and its causes'. An unforeseen one may quote stored text."""
    try:
        yield
    except ForgeMemoryError as error:
        error.args = (scrubbed(str(error)),)
        raise error from None
    except Exception as error:
        told = RuntimeError(f"{type(error).__name__}: {scrubbed(cause(error) or 'see the traceback')}")
        raise told.with_traceback(error.__traceback__) from None


def reach(advice: str) -> None:
    from prefect import get_client

    try:
        with get_client(sync_client=True) as client:
            client.hello()
    except Exception as error:  # Prefect passes on whatever its HTTP client or its subprocess raised.
        raise unavailable(error, advice) from error


def unavailable(error: Exception, advice: str) -> UnavailableError:
    said = scrubbed(str(error)).partition("\n")[0].rstrip(".")
    return UnavailableError(f"Prefect's server is unavailable: {said}. {advice}")
