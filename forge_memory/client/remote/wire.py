"""Send a call, and turn the answer back into records or into the error that the server raised."""

import functools
import json
import os
from collections.abc import Mapping
from time import sleep
from typing import Any, TypeVar

import httpx
from pydantic import TypeAdapter, ValidationError

from forge_memory.client.remote.errors import revive
from forge_memory.client.remote.sendable import plain
from forge_memory.core.backdating import HEADER, written_at
from forge_memory.core.deadlines import time_left
from forge_memory.core.errors import InvalidInputError, UnavailableError, VersionError

_T = TypeVar("_T")

_TRIES_WHEN_THROTTLED = 3
_PATIENCE = httpx.Timeout(900, connect=10)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Wire:
    def __init__(self, url: str, token: str | None) -> None:
        try:
            self._url = httpx.URL(url)
        except (httpx.InvalidURL, TypeError, ValueError):
            self._url = httpx.URL()
        if self._url.scheme not in ("http", "https") or not self._url.host or self._url.userinfo:
            raise InvalidInputError("url must be a Forge Memory server's, such as http://127.0.0.1:8765.")
        secret = token.strip() if isinstance(token, str) else ""
        if not (secret and secret.isascii() and secret.isprintable()):
            raise InvalidInputError("With a url, give the token that `forge-memory token create` printed.")
        self._headers = {"Authorization": f"Bearer {secret}", "Content-Type": "application/json"}
        self._clients: dict[int, httpx.Client] = {}

    def get(self, path: str, **query: object) -> Any:
        return self.send("GET", path, query)

    def post(self, path: str, /, **body: object) -> Any:
        return self.send("POST", path, {}, body)

    def send(
        self, method: str, path: str, query: Mapping[str, Any], body: Mapping[str, object] | None = None
    ) -> Any:
        content = None if body is None else json.dumps({name: plain(v, name) for name, v in body.items()})
        given = {name: value for name, value in query.items() if value is not None}
        headers = {} if (at := written_at()) is None else {HEADER: at.isoformat()}
        for tries_left in reversed(range(_TRIES_WHEN_THROTTLED)):
            timeout = _PATIENCE if (left := time_left()) is None else max(left, 0.01)
            try:
                response = self._client().request(
                    method, path, params=given, content=content, headers=headers, timeout=timeout
                )
            except httpx.HTTPError as error:
                raise UnavailableError(
                    f"The server at {self._url} did not answer: {error}. Is `forge-memory serve` running?"
                ) from error
            wait = response.headers.get("retry-after", "")
            if response.status_code != 429 or not wait.isdecimal() or not tries_left:
                break
            pause = min(int(wait), 60)
            if (left := time_left()) is not None and pause > left:
                raise UnavailableError(f"The server at {self._url} asks to wait {wait} seconds: too long.")
            sleep(pause)
        return self._read(response)

    def close(self) -> None:
        if (client := self._clients.pop(os.getpid(), None)) is not None:
            client.close()

    def _client(self) -> httpx.Client:
        # A forked child must not speak on its parent's connections.
        return self._clients.get(os.getpid()) or self._clients.setdefault(
            os.getpid(),
            httpx.Client(
                base_url=self._url, headers=self._headers, trust_env=self._url.host not in _LOOPBACK
            ),
        )

    def _read(self, response: httpx.Response) -> Any:
        if response.status_code == 204:
            return None
        try:
            answer = response.json()
            if response.is_success:
                return answer
            error = revive(answer["error"], answer["message"])
        except (ValueError, KeyError, TypeError):
            error = UnavailableError(
                f"{self._url} answered {response.status_code} {response.reason_phrase}, and not as Forge "
                "Memory does. Check the url, the proxy and the server's log."
            )
        raise error


def read(shape: type[_T], answer: object) -> _T:
    try:
        record: _T = _adapter(shape).validate_python(answer)  # type: ignore[arg-type]
    except ValidationError as error:
        raise VersionError(
            "The server's answer has another shape. Use the same version at both ends."
        ) from error
    return record


@functools.cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)
