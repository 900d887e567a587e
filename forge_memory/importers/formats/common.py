"""What the transcripts of all agents have in common: a task in words, calls, and a reward."""

import contextlib
import json
import re
import unicodedata
from typing import Any

from dream.model import digest
from dream.text.words import shorten
from forge_memory.importers import spellings
from forge_memory.importers.formats.place import mapping

_LONGEST_TITLE = 300
_WRAPPERS = (
    ("<pr_description>", "</pr_description>"),
    ("<issue_description>", "</issue_description>"),
    ("--- BEGIN ISSUE ---", "--- END ISSUE ---"),
    ("ISSUE:\n", "\nINSTRUCTIONS:"),
    ("The description is:\n", "\nINSTRUCTIONS:"),
)
_INJECTED_BLOCK = re.compile(
    r"<(environment_context|user_instructions|INSTRUCTIONS|permissions instructions|skill|turn_aborted"
    r"|subagent_notification|user_shell_command|user_action|hook_prompt|goal_context"
    r"|recommended_plugins|system-reminder)[ >]"
)
_INJECTED = re.compile(
    r"# AGENTS\.md instructions|</?image\b[^<>]*>\Z|\[input_image\]\Z"
    r"|Warning: (?:apply_patch|The maximum number)|Another language model started to solve this problem"
)


def text_of(content: object) -> str:
    """Text, or a list of parts, of which images and audio leave only their kind."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(_part, content)))
    if isinstance(content, dict):
        return json.dumps(content, ensure_ascii=False)
    return "" if content is None else str(content)


def _part(part: object) -> str:
    kind = mapping(part).get("type")
    if kind in ("tool_use", "tool_result", "thinking"):
        return ""
    return f"[{kind}]" if kind and "text" not in mapping(part) else text_of(mapping(part).get("text", part))


def closed_part(text: str, closer: str) -> str:
    """Up to the last closer. Past it, a pattern would read to the end again from every opener."""
    before, found, _ = text.rpartition(closer)
    return before + found


def earliest(*matches: re.Match[str] | None) -> str | None:
    """The first group of the match that starts first."""
    first = min(filter(None, matches), key=lambda each: each.start(), default=None)
    return first[1] if first else None


def task_of(text: str, id: object = None) -> dict[str, Any]:
    """A task with no id is known by its words, so that another try at it is the same item."""
    whole = " ".join(text.split())
    first_line = next((line.strip() for line in text.splitlines() if line.strip()), "")
    title = shorten(first_line if len(first_line) > 20 else whole, _LONGEST_TITLE)
    return {
        "item": f"task-{digest(unicodedata.normalize('NFC', whole))}" if id in (None, "") else id,
        "title": title,
        "description": text.strip() if title != whole else "",
    }


def users_words(content: object) -> str:
    """A user message without the parts that the agent's program put there."""
    parts = map(_typed_part, content) if isinstance(content, list) else [text_of(content)]
    words = "\n".join(part for part in parts if part and not _is_injected(part.strip()))
    return words.rpartition("## My request for Codex:")[2]


def _typed_part(part: object) -> str:
    named = mapping(part)
    if named.get("type") == "text" and "text" not in named:
        return text_of(named.get("content"))
    is_result = named and "text" not in named and named.get("type") in (None, "tool_call_response")
    return "" if is_result else _part(part)


def issue_in(prompt: str) -> str:
    """Harnesses wrap a task in the same long instructions."""
    for opener, closer in _WRAPPERS:
        _, is_opened, rest = prompt.partition(opener)
        if is_opened and closer in rest:
            return rest.partition(closer)[0]
    return prompt


def _is_injected(text: str) -> bool:
    block = _INJECTED_BLOCK.match(text)
    return text.endswith(f"</{block[1]}>") if block else bool(_INJECTED.match(text))


def parsed(arguments: object) -> object:
    """Arguments that are not JSON stay as the model wrote them."""
    if isinstance(arguments, str):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(arguments or "{}", strict=False)
    return arguments


def last_output(actions: list[dict[str, Any]]) -> str:
    return str(actions[-1].get("output", "")) if actions else ""


def reward_of(value: object) -> dict[str, Any]:
    """Only a full reward is a pass. No reward is no verdict."""
    is_word = isinstance(value, bool) or str(value).strip().lower() in ("true", "false")
    reward = float(spellings.is_true(value)) if is_word else spellings.number(value, "reward")
    return {} if reward is None else {"passed": reward > 1 - 1e-6, "score": min(max(reward, 0.0), 1.0)}


def together(verdicts: list[dict[str, Any]]) -> dict[str, Any]:
    if not verdicts:
        return {}
    score = sum(each["score"] for each in verdicts) / len(verdicts)
    return {"passed": all(each["passed"] for each in verdicts), "score": score}
