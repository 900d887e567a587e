"""Speak HTTP to a server, and turn its refusals back into the errors that it raised."""

import json
import os
from collections.abc import Mapping
from time import sleep
from typing import Any

import httpx
import tenacity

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

    def send(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        body: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Any:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_result(_asks_to_wait),
            wait=self._pause,
            sleep=sleep,
            stop=tenacity.stop_after_attempt(_TRIES_WHEN_THROTTLED),
            retry_error_callback=_last_response,
        )
        content = None if body is None else json.dumps(body)
        return self._read(
            retrying(self._request, method, path, params=query, content=content, headers=headers)
        )

    def close(self) -> None:
        if (client := self._clients.pop(os.getpid(), None)) is not None:
            client.close()

    def _request(self, method: str, path: str, **parts: Any) -> httpx.Response:
        timeout = _PATIENCE if (left := time_left()) is None else max(left, 0.01)
        try:
            return self._client().request(method, path, timeout=timeout, **parts)
        except httpx.HTTPError as error:
            raise UnavailableError(
                f"The server at {self._url} did not answer: {error}. Is `forge-memory serve` running?"
            ) from error

    def _pause(self, state: tenacity.RetryCallState) -> int:
        wait = int(_last_response(state).headers["retry-after"])
        if (left := time_left()) is not None and min(wait, _LONGEST_PAUSE) > left:
            raise UnavailableError(f"The server at {self._url} asks to wait {wait} seconds: too long.")
        return min(wait, _LONGEST_PAUSE)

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
            error = ERRORS.get(answer["error"], ForgeMemoryError)(answer["message"])
        except (ValueError, KeyError, TypeError):
            error = UnavailableError(
                f"{self._url} answered {response.status_code} {response.reason_phrase}, and not as Forge "
                "Memory does. Check the url, the proxy and the server's log."
            )
        raise error


def _asks_to_wait(response: httpx.Response) -> bool:
    return response.status_code == 429 and response.headers.get("retry-after", "").isdecimal()


def _last_response(state: tenacity.RetryCallState) -> Any:
    return state.outcome and state.outcome.result()
