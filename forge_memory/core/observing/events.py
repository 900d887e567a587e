"""Named events with fields, through the standard `logging`, with secrets masked."""

import logging
import os
import re
from urllib.parse import unquote

from dream.model import MASK
from forge_memory.core.errors import AccessError, ForgeMemoryError, UnavailableError, VersionError
from forge_memory.core.masking import mask

log = logging.getLogger("forge_memory")
log.addHandler(logging.NullHandler())

_LONGEST_FIELD = 2_000
_SHORTEST_CREDENTIAL = 6
_PASSWORD = re.compile(r"://[^:/@]*:(.+)@|password *= *'?([^\s&']+)")
_ABOUT_THE_SYSTEM = (AccessError, UnavailableError, VersionError, OSError)


def event(name: str, level: int = logging.INFO, *, trace: bool = False, **fields: object) -> None:
    """Fields are ids, counts and causes, never stored text. `trace` adds that of the error being handled."""
    if log.isEnabledFor(level):
        safe = {
            key: value if isinstance(value, int | float) else scrubbed(str(value))[:_LONGEST_FIELD]
            for key, value in fields.items()
            if value is not None
        }
        written = "".join(f" {key}={_quoted(value)}" for key, value in safe.items())
        log.log(level, "%s%s", name, written, exc_info=trace, extra={"event": name, "fields": safe})


def failure(name: str, error: BaseException, **fields: object) -> None:
    """Call it while handling the error. One that is not ours comes with its traceback."""
    trace = not isinstance(error, ForgeMemoryError)
    event(name, logging.ERROR, trace=trace, error=type(error).__name__, cause=cause(error), **fields)


def cause(error: BaseException) -> str | None:
    """The message of an error about a server or a file. Any other may quote what the caller gave."""
    return str(error) if isinstance(error, _ABOUT_THE_SYSTEM) else None


def scrubbed(text: str) -> str:
    """Masked, and without the credentials in our own settings, whatever surrounds them."""
    for credential in sorted(_credentials(), key=len, reverse=True):
        text = text.replace(credential, MASK)
    try:
        return mask(text)
    except ForgeMemoryError:
        return MASK


def _credentials() -> set[str]:
    found = set()
    for name in list(os.environ):
        if name.startswith("FORGE_MEMORY_"):
            value = os.environ.get(name, "").strip()
            if name.endswith(("_KEY", "_TOKEN")):
                found.add(value)
            for password in map("".join, _PASSWORD.findall(value)):
                found |= {password, unquote(password)}
    return {each for each in found if len(each) >= _SHORTEST_CREDENTIAL}


def _quoted(value: object) -> str:
    return str(value) if re.fullmatch(r"[\w./{}-]+", str(value)) else repr(value)
