"""Speak HTTP to a server, and turn its refusals back into the errors that it raised."""

import json
import os
from collections.abc import Mapping
from time import sleep
from typing import Any

import httpx

from forge_memory.core.deadlines import time_left
from forge_memory.core.errors import ERRORS, ForgeMemoryError, InvalidInputError, UnavailableError

_TRIES_WHEN_THROTTLED = 3
_LONGEST_PAUSE = 60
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
        self._urls: dict[str, httpx.URL] = {}

    def send(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        body: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Any:
        content = None if body is None else json.dumps(body)
        for tries_left in reversed(range(_TRIES_WHEN_THROTTLED)):
            response = self._request(method, path, params=query or None, content=content, headers=headers)
            if not (tries_left and _asks_to_wait(response)):
                break
            sleep(self._pause(int(response.headers["retry-after"])))
        return self._read(response)

    def close(self) -> None:
        if (client := self._clients.pop(os.getpid(), None)) is not None:
            client.close()

    def _request(self, method: str, path: str, **parts: Any) -> httpx.Response:
        timeout = _PATIENCE if (left := time_left()) is None else max(left, 0.01)
        try:
            return self._client().request(method, self._url_of(path), timeout=timeout, **parts)
        except httpx.HTTPError as error:
            raise UnavailableError(
                f"The server at {self._url} did not answer: {error}. Is `forge-memory serve` running?"
            ) from error

    def _pause(self, wait: int) -> int:
        if (left := time_left()) is not None and min(wait, _LONGEST_PAUSE) > left:
            raise UnavailableError(f"The server at {self._url} asks to wait {wait} seconds: too long.")
        return min(wait, _LONGEST_PAUSE)

    def _url_of(self, path: str) -> httpx.URL:
        """Parsing it for each request would cost as much as sending one. No path holds an id."""
        if path not in self._urls:
            self._urls[path] = self._url.copy_with(path=self._url.path.rstrip("/") + path)
        return self._urls[path]

    def _client(self) -> httpx.Client:
        # A forked child must not speak on its parent's connections.
        return self._clients.get(os.getpid()) or self._clients.setdefault(
            os.getpid(),
            httpx.Client(headers=self._headers, trust_env=self._url.host not in _LOOPBACK),
        )

    def _read(self, response: httpx.Response) -> Any:
        if response.status_code == 204:
            return None
        try:
            answer = response.json()
            if response.is_success:
                return answer
            error = ERRORS.get(answer["error"], ForgeMemoryError)(answer["message"])
        except (ValueError, KeyError, TypeError):
            error = UnavailableError(
                f"{self._url} answered {response.status_code} {response.reason_phrase}, and not as Forge "
                "Memory does. Check the url, the proxy and the server's log."
            )
        raise error


def _asks_to_wait(response: httpx.Response) -> bool:
    return response.status_code == 429 and response.headers.get("retry-after", "").isdecimal()
