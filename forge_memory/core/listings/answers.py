"""What the analyst answers."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Call:
    """One read-only call that was made for a question."""

    name: str
    """The client's method: lessons, runs, failures, compare, why, report or search."""
    arguments: dict[str, str]
    understood: str
    """The same in words."""


@dataclass(frozen=True, kw_only=True)
class Row:
    """Something stored that an answer rests on."""

    kind: str
    """lesson, run, item, attempt, failure, packet, dream, fact, receipt or migration."""
    id: str
    text: str
    link: str
    """The path at which the server explains it."""


@dataclass(frozen=True, kw_only=True)
class Answer:
    """The answer to a question in words. `str()` tells it whole."""

    text: str
    """What the calls returned, in words that no model wrote. With no call, what can be asked."""
    calls: list[Call]
    rows: list[Row]
    model: str | None
    """The LLM that chose the calls. None if the question went to the nearest call."""
    summary: str
    """The LLM's own words, if it gave any, without the sentences whose ids or numbers are not in `text`."""
    notices: list[str]
    """What went otherwise than usual, such as an LLM that failed."""

    def __str__(self) -> str:
        by = f" (by {self.model})" if self.model else ""
        understood = [f"Understood{by} as: {'; then '.join(each.understood for each in self.calls)}."]
        heading = "\n".join([*(understood if self.calls else ()), *self.notices])
        summary = self.summary and f"In the model's words: {self.summary}"
        return "\n\n".join(filter(None, [heading, summary, self.text]))
