"""OpenTelemetry spans, in a program that has set a tracer provider up."""

import contextlib
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from dream.memos import memoized

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer, TracerProvider


def tracer() -> "Tracer | None":
    # A program that has not imported the API has set nothing up. Another thread may be halfway through it.
    get_provider = getattr(sys.modules.get("opentelemetry.trace"), "get_tracer_provider", None)
    return None if get_provider is None else _tracer_of(get_provider())


@memoized(1)
def _tracer_of(provider: "TracerProvider") -> "Tracer | None":
    from opentelemetry.trace import NoOpTracerProvider, ProxyTracerProvider

    is_set_up = not isinstance(provider, NoOpTracerProvider | ProxyTracerProvider)
    return provider.get_tracer("forge_memory") if is_set_up else None


@contextlib.contextmanager
def span(tracer: "Tracer", operation: str, skill: str) -> Iterator[None]:
    """Of an error it keeps only the class: the message may quote what the caller gave."""
    from opentelemetry.trace import StatusCode

    with tracer.start_as_current_span(
        f"forge_memory.{operation}",
        attributes={"forge_memory.skill": skill},
        record_exception=False,
        set_status_on_exception=False,
    ) as current:
        try:
            yield
        except Exception as error:
            current.set_attribute("error.type", type(error).__name__)
            current.set_status(StatusCode.ERROR)
            raise
