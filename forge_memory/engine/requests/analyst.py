"""A question in words."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from forge_memory.core import inputs, kinds
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.listings.answers import Answer
from forge_memory.core.values import Kind, argument
from forge_memory.engine.requests import lessons, listings, runs
from forge_memory.engine.requests.base import Request
from forge_memory.postgres.context import Skill

LONGEST_QUESTION = 1_000
# All that the analyst can do. None of them changes the skill.
_CALLS: dict[str, type[Request[Any]]] = {
    "lessons": listings.ListLessons,
    "runs": listings.ListRuns,
    "failures": listings.ListFailures,
    "compare": listings.Compare,
    "why": lessons.Why,
    "report": runs.Report,
    "search": lessons.SearchLessons,
}


def _question(given: object, what: str) -> str:
    if len(text := inputs.required_text(given, what)) > LONGEST_QUESTION:
        raise InvalidInputError(f"{what} may have {LONGEST_QUESTION:,} characters at most.")
    return text


def _zone(given: Any, what: str) -> str:
    try:
        return ZoneInfo(given).key
    except (ZoneInfoNotFoundError, ValueError, TypeError, OSError):
        raise InvalidInputError(
            f"{what} must be a name such as Europe/Oslo, not {inputs.shown(given)}."
        ) from None


class Ask(Request[Answer]):
    """Answer a question in words from the listings, `why`, the report and the graph's search."""

    route = "POST", "/ask"
    question: str = argument(Kind(_question, str), called="The question")
    timezone: str = argument(Kind(_zone, str), "UTC", 'The asker\'s, for words such as "yesterday".')
    at: datetime | None = argument(kinds.MOMENT, None, "When it is asked. By default, now.")
    llm: bool = argument(kinds.FLAG_THAT_IS_ON, True, "False leaves a configured LLM out of it.")

    through: Callable[[Request[Any]], Any] | None = None
    """The server's check of rights, which each of the analyst's calls has to pass."""

    def perform(self, skill: Skill) -> Answer:
        from forge_memory.engine.analyst.asking import NOBODY, Analyst

        def as_asker(name: str, arguments: Mapping[str, str]) -> Any:
            request = _CALLS[name].of(arguments)
            return self.through(request) if self.through else request.perform(skill)

        def as_nobody(name: str, arguments: Mapping[str, str]) -> Any:
            return _CALLS[name].of(arguments, reader=NOBODY).perform(skill)

        now = (self.at or datetime.now(UTC)).astimezone(ZoneInfo(self.timezone))
        analyst = Analyst(skill, self.question, now, self.reader, as_asker, as_nobody)
        return analyst.answer(skill.settings.llm if self.llm else None)
