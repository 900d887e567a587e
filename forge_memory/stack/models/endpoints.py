"""Call an OpenAI-compatible endpoint that the user configured.

This is plain HTTP, because OpenAI's client sends the headers in OPENAI_* variables to any address.
"""

import email.utils
import functools
import json
import os
import re
import sys
from collections.abc import Mapping
from datetime import UTC, datetime
from time import monotonic, sleep
from typing import TYPE_CHECKING, Any

from forge_memory.core.deadlines import time_left
from forge_memory.core.masking import mask
from forge_memory.core.settings import Endpoint

if TYPE_CHECKING:
    import ssl

    import httpx

_LONGEST_WAIT = 60
"""The seconds that one call may spend in all between its tries."""
_TRIES_WHEN_THROTTLED = 4
_PAUSE_AFTER_A_FAULT = 0.5
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_REFUSALS = (400, 413, 422)
# llama.cpp and Ollama answer 500 to a text that is too long, so there only the words tell it from a fault.
_TOO_LONG = re.compile(
    r"too (?:large|long)|(?:exceed|larger than|longer than).{0,40}(?:context|length|batch)"
    r"|maximum (?:context|sequence|input)",
    re.IGNORECASE,
)


class EndpointError(Exception):
    """The message quotes nothing of the endpoint's answer."""

    def __init__(self, cause: str, *, lasting: bool = False, said: str = "") -> None:
        super().__init__(cause)
        self.lasting = lasting
        """Another request would fare no better."""
        self.said = said
        """The start of the answer, masked."""
        self.detail = f"{cause}: {said}" if said else cause


class RefusedError(EndpointError):
    """The endpoint is up, and turned this request down."""


def post(endpoint: Endpoint, path: str, body: Mapping[str, Any], *, timeout: float, largest: int) -> Any:
    """The answer's JSON. `timeout` is the seconds for one try, and `largest` the bytes of an answer."""
    content = json.dumps({"model": endpoint.model, **body})
    tries, waited = 0, 0.0
    while True:
        tries += 1
        # Whoever set a deadline has something better to do about a fault than to wait.
        may_retry = tries == 1 and time_left() is None
        try:
            status, retry_after, answer = _send(endpoint, path, content, _within_deadline(timeout), largest)
        except ConnectionError as error:
            if may_retry:
                continue  # The server may have closed a connection that was kept open.
            raise EndpointError("the connection failed", lasting=True, said=str(error)) from error
        if status < 300:
            return _parsed(answer)
        failure = _failure(endpoint, status, answer)
        pause = _seconds_in(retry_after)
        if status == 429 or (status >= 500 and pause is not None):
            pause = 2.0 ** (tries - 1) if pause is None else pause
            if tries == _TRIES_WHEN_THROTTLED:
                raise EndpointError(f"{failure} {tries} times", lasting=True, said=failure.said)
            if pause > _within_deadline(_LONGEST_WAIT - waited):
                raise EndpointError(f"{failure}, and {pause:.0f} s is too long to wait", lasting=True)
        elif may_retry and (status == 408 or status >= 500) and not isinstance(failure, RefusedError):
            pause = _PAUSE_AFTER_A_FAULT
        else:
            raise failure
        sleep(pause)
        waited += pause


def _within_deadline(seconds: float) -> float:
    return seconds if (left := time_left()) is None else min(seconds, max(left, 0.01))


def _send(
    endpoint: Endpoint, path: str, content: str, timeout: float, largest: int
) -> tuple[int, str, bytes]:
    """The status, the Retry-After header and the body."""
    import httpx

    late = EndpointError(f"it gave no answer within {timeout:.3g} s", lasting=True)
    headers = {"Authorization": f"Bearer {endpoint.key}", "Content-Type": "application/json"}
    answer = bytearray()
    try:
        base = httpx.URL(endpoint.url)
        url = base.copy_with(path=f"{base.path.rstrip('/')}/{path}")
        client, ends_at = _client(endpoint.url, os.getpid()), monotonic() + timeout
        with client.stream("POST", url, content=content, headers=headers, timeout=timeout) as response:
            # The client's time-out is for each read, and some gateways send blanks while they wait.
            for chunk in response.iter_bytes():
                answer += chunk
                if monotonic() > ends_at:
                    raise late
                if len(answer) > largest:
                    raise EndpointError("its answer was too long")
    except httpx.TimeoutException as error:
        raise late from error
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, ValueError):
        # These quote the URL or the header, and so perhaps the key.
        raise EndpointError("its URL or its key is malformed", lasting=True) from None
    except (httpx.HTTPError, OSError, ImportError) as error:  # The last, for a SOCKS proxy.
        raise ConnectionError(str(error)) from error
    return response.status_code, response.headers.get("retry-after", ""), bytes(answer)


@functools.cache
def _client(url: str, process: int) -> "httpx.Client":
    """One for each process, as a forked child must not speak on its parent's connections."""
    import httpx

    is_local = httpx.URL(url).host in _LOOPBACK
    return httpx.Client(verify=_authorities(), follow_redirects=True, trust_env=not is_local)


def _authorities() -> "ssl.SSLContext":
    """Those that the system trusts, as an endpoint on the premises often has a certificate of its own."""
    import ssl

    import httpx

    if os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
        return httpx.create_ssl_context()
    if sys.platform == "darwin":  # OpenSSL cannot read the keychain.
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context = httpx.create_ssl_context()
    context.load_default_certs()
    return context


def _parsed(answer: bytes) -> Any:
    try:
        return json.loads(answer)
    except (ValueError, RecursionError) as error:
        raise EndpointError("its answer was malformed") from error


def _failure(endpoint: Endpoint, status: int, answer: bytes) -> EndpointError:
    cause = f"it answered HTTP {status}"
    if status in (401, 403):  # These echo a part of the key.
        return EndpointError(cause, lasting=True)
    text = " ".join(answer[:2_000].decode(errors="replace").split())
    said = mask(text.replace(endpoint.key, "<key>") if endpoint.key else text)[:300]
    if status in _REFUSALS or (status == 500 and _TOO_LONG.search(text)):
        return RefusedError(cause, said=said)
    return EndpointError(cause, lasting=status == 404, said=said)


def _seconds_in(retry_after: str) -> float | None:
    """The header holds seconds or a date."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after):
        return float(retry_after)
    try:
        at = email.utils.parsedate_to_datetime(retry_after)
        return max((at.replace(tzinfo=at.tzinfo or UTC) - datetime.now(UTC)).total_seconds(), 0.0)
    except (ValueError, OverflowError):
        return None
