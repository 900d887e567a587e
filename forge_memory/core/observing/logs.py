"""Write the log of a process that is ours: a command, the server or a worker."""

import json
import logging
import os
import sys
import traceback
from datetime import UTC, datetime

from forge_memory.core.errors import InvalidInputError
from forge_memory.core.observing.events import cause, log, scrubbed

_LEVELS = ("debug", "info", "warning", "error", "critical")
_FORMATS = ("text", "json")


def configure(default_level: str | None = None) -> None:
    """Log to stderr. With no default, only if a setting asks for it."""
    form = _choice("FORGE_MEMORY_LOG_FORMAT", _FORMATS)
    level = _choice("FORGE_MEMORY_LOG_LEVEL", _LEVELS) or default_level or (form and "info")
    if not level:
        return
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(Formatter(as_json=form == "json"))
    # Ours has the handler itself, because Prefect replaces the root's.
    log.handlers, log.propagate = [handler], False
    log.setLevel(level.upper())
    # Below warnings, drivers log their queries' values and web servers their URLs.
    logging.basicConfig(handlers=[handler], level=max(log.level, logging.WARNING), force=True)
    # A failure to connect is reported once, by us.
    logging.getLogger("psycopg.pool").setLevel(logging.ERROR)


class Formatter(logging.Formatter):
    """Masks other libraries' lines too."""

    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        is_ours = record.name == log.name and hasattr(record, "event")
        message = record.getMessage() if is_ours else scrubbed(record.getMessage().strip())
        error = record.exc_info[1] if record.exc_info else None
        trace = scrubbed(_traceback(error)) if error else ""
        if not self._as_json:
            said = message if is_ours else f"{record.name} {message!r}"
            return f"{time} {record.levelname} {said}\n{trace}".rstrip()
        line = {"time": time, "level": record.levelname.lower()}
        if is_ours:
            line |= {"event": vars(record)["event"], **vars(record)["fields"]}
        else:
            line |= {"event": "library.message", "logger": record.name, "message": message}
        return json.dumps(line | ({"traceback": trace} if trace else {}))


def _traceback(error: BaseException) -> str:
    """Every frame and class, the first cause first, and only the messages that `cause` allows."""
    chain: list[BaseException] = []
    link: BaseException | None = error
    while link is not None and link not in chain:
        chain.append(link)
        inner = link.exceptions[0] if isinstance(link, BaseExceptionGroup) else None
        link = inner or link.__cause__ or (None if link.__suppress_context__ else link.__context__)
    return "\n".join(
        f"Traceback (most recent call last):\n{''.join(traceback.format_tb(each.__traceback__))}"
        + ": ".join(filter(None, (type(each).__name__, cause(each))))
        for each in reversed(chain)
    )


def _choice(setting: str, known: tuple[str, ...]) -> str:
    given = os.environ.get(setting, "").strip().lower()
    if given and given not in known:
        raise InvalidInputError(f"{setting} must be one of {', '.join(known)}, not {given[:40]!r}.")
    return given
