"""A chat model behind an OpenAI-compatible endpoint."""

import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import httpx
from tenacity import Retrying, retry_if_result, stop_after_attempt, wait_exponential
from tqdm import tqdm

from benchmarks.live.cache import Answer, Cache
from benchmarks.live.errors import CannotRunError

# Not OPENAI_API_KEY, which would then go to whatever `--url` names.
KEY_VARIABLE = "BENCHMARK_API_KEY"
_BUSY = frozenset({429, 502, 503, 504})
_THOUGHTS = re.compile(r"<think>.*?(?:</think>|\Z)", re.DOTALL)
_FENCED = re.compile(r"```(?:[\w-]*\n)?(.*?)(?:```|\Z)", re.DOTALL)

Job = TypeVar("Job")
Done = TypeVar("Done")


class Model:
    def __init__(
        self, url: str, name: str, *, cache: Cache, system_prefix: str = "", parallel: int = 1
    ) -> None:
        self._url = f"{url.rstrip('/')}/chat/completions"
        self._name = name
        self._cache = cache
        self._system_prefix = system_prefix
        self._parallel = parallel
        key = os.environ.get(KEY_VARIABLE)
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=httpx.Timeout(600, connect=10)
        )

    def close(self) -> None:
        self._client.close()

    def ask(self, system: str, turns: Sequence[str], *, max_tokens: int, stop: Sequence[str] = ()) -> Answer:
        """`turns` are the user's and the model's by turns, and the user has the first and the last."""
        messages = [{"role": "system", "content": f"{self._system_prefix}\n{system}".strip()}]
        messages += [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(turns)]
        request = {"model": self._name, "messages": messages, "temperature": 0, "max_tokens": max_tokens}
        if stop:
            request["stop"] = list(stop)
        return self._cache.get(request) or self._cache.keep(request, self._answer(request))

    def each(self, work: Callable[[Job], Done], jobs: Sequence[Job], label: str) -> list[Done]:
        """Do jobs that ask the model, as many at once as it may have in flight. Results keep their order."""
        with ThreadPoolExecutor(self._parallel) as pool:
            return list(tqdm(pool.map(work, jobs), desc=label, total=len(jobs), mininterval=10))

    def _answer(self, request: dict[str, Any]) -> Answer:
        response = self._post(request)
        if not response.is_success:
            hint = f" The key is read from {KEY_VARIABLE}." if response.status_code in (401, 403) else ""
            raise CannotRunError(f"{self._url} answered {response.status_code}: {response.text[:300]}{hint}")
        try:
            body = response.json()
            choice, usage = body["choices"][0], body["usage"]
            return Answer(
                text=_THOUGHTS.sub("", choice["message"]["content"] or "").strip(),
                read=int(usage["prompt_tokens"]),
                written=int(usage["completion_tokens"]),
                cut=choice.get("finish_reason") == "length",
            )
        except (ValueError, LookupError, TypeError):
            raise CannotRunError(
                f"{self._url} did not answer with a chat completion and its usage: {response.text[:300]}"
            ) from None

    def _post(self, request: dict[str, Any]) -> httpx.Response:
        while_busy = Retrying(
            retry=retry_if_result(lambda response: response.status_code in _BUSY),
            wait=wait_exponential(multiplier=0.5),
            stop=stop_after_attempt(8),
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        try:
            return while_busy(self._client.post, self._url, json=request)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise CannotRunError(
                f"No answer from {self._url}: {error}. Check --url, and that the server is running."
            ) from None


def code_in(text: str) -> str:
    """A reply's first fenced block, which a stop string may leave open, or else the whole reply."""
    fenced = _FENCED.search(text)
    code = (fenced[1] if fenced else text).strip()
    return code[1:].removesuffix("`") if code.startswith("`") else code
