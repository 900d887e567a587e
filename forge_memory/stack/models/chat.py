"""Ask an LLM one question, and get its answer without its reasoning."""

import re

from forge_memory.core.settings import Endpoint
from forge_memory.stack.models.endpoints import EndpointError, post

_LARGEST_ANSWER = 1_000_000
# A server that does not know a model's marks for reasoning leaves them in the answer.
_TAG = r"(?:\w+:)?(?:think(?:ing)?|thought|reasoning)"
_OPENS = rf"\s*(?:<{_TAG}>|\[THINK\]|◁think▷|<\|channel\|?>(?:analysis|thought))"
_CLOSES = rf"(?:</{_TAG}>|\[/THINK\]|◁/think▷|<channel\|>|final<\|message\|>)"
_REASONING = re.compile(rf"(?:{_OPENS}.*?(?:{_CLOSES}|\Z))*", re.DOTALL | re.IGNORECASE)


def ask(endpoint: Endpoint, instructions: str, data: str, *, timeout: float) -> str:
    """Sends no temperature or max_tokens: reasoning models refuse both, or spend the tokens on thought."""
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": data}]
    body = post(
        endpoint, "chat/completions", {"messages": messages}, timeout=timeout, largest=_LARGEST_ANSWER
    )
    try:
        choice = body["choices"][0]
        if choice.get("finish_reason") == "length":
            raise EndpointError("its answer was cut off at the server's limit on tokens")
        content = choice["message"]["content"]
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part["type"] == "text")
        # Some templates put the opening mark in the prompt, so that the answer has only the closing one.
        answer = _REASONING.sub("", content, count=1).rpartition("</think>")[2].strip()
    except (LookupError, TypeError, AttributeError) as error:
        raise EndpointError("its answer was malformed") from error
    if not answer:
        raise EndpointError("its answer was empty, or only reasoning")
    return answer
