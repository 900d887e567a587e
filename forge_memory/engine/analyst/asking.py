"""Answer a question: choose calls, by the LLM or else by nearness, make them, and show what they returned."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from forge_memory.core.errors import (
    AccessError,
    GraphError,
    InvalidInputError,
    NotFoundError,
    UnavailableError,
)
from forge_memory.core.explanations import SUBJECTS, Explanation
from forge_memory.core.listings.answers import Answer, Call
from forge_memory.core.listings.failures import FailureListing
from forge_memory.core.plurals import counted
from forge_memory.core.settings import Endpoint
from forge_memory.engine.analyst import model
from forge_memory.engine.analyst.mentions import mentions_in
from forge_memory.engine.analyst.planning import Planner
from forge_memory.engine.analyst.results import quoted_first, rows_of, text_of
from forge_memory.engine.analyst.routing import intents_of
from forge_memory.engine.listings.reading import reading
from forge_memory.postgres.context import Skill
from forge_memory.postgres.listings import ids
from forge_memory.stack.local import has_graph
from forge_memory.stack.models.endpoints import EndpointError

Execute = Callable[[str, Mapping[str, str]], Any]
"""Makes the call of this name with these arguments."""

NOBODY = ""
"""The reader who sees the shared rows alone."""

WHAT_CAN_BE_ASKED = """That is not something that this memory can answer. It only reads, and you can ask it:
  What did the agent learn this week? Which lessons were replaced?
  How did the last five runs go?
  Which failures recur, and what do they cost?
  Why did last night's run do worse than the one before?
  What happened to a task, a run or any other id? Why was a packet empty?
  Is memory helping?
  How do I do a task, or get past an error?"""


@dataclass
class Analyst:
    """For one question."""

    skill: Skill
    question: str
    now: datetime
    """In the asker's time zone."""
    reader: str | None
    as_asker: Execute
    as_nobody: Execute
    _calls: list[Call] = field(default_factory=list)
    _results: list[Any] = field(default_factory=list)
    _notices: list[str] = field(default_factory=list)

    def answer(self, llm: Endpoint | None) -> Answer:
        said = ""
        if llm is not None:
            try:
                said = self._follow(llm)
            except EndpointError as error:
                then = "so this is as far as it got" if self._results else "so the nearest call answers"
                self._notices.append(f"The LLM failed ({error}), {then}.")
                llm = llm if self._results else None
        if llm is None:
            with self._planner(self.question) as planner:
                wordings = [] if planner.found.ids else planner.wordings()
            # The embedder may have to be loaded, so no connection is held meanwhile. An id needs none.
            fits = intents_of(self.skill, *wordings) if wordings else None
            self._make(self.question, lambda planner: planner.call(planner.nearest(fits) if fits else "why"))
        text = "\n\n".join(map(text_of, self._results)) or WHAT_CAN_BE_ASKED
        summary, dropped = model.supported(said, text)
        if dropped:
            self._notices.append(
                f"Left out: {counted(dropped, 'sentences')} of the model's, which the rows do not bear out."
            )
        return Answer(
            text=text,
            calls=self._calls,
            rows=rows_of(self.skill.name, self._results),
            model=llm.model if llm else None,
            summary=summary,
            notices=list(dict.fromkeys(self._notices)),
        )

    def _follow(self, llm: Endpoint) -> str:
        """Make the calls that the model chooses. Returns its summary, unchecked."""
        seen: list[tuple[str, str]] = []
        while (reply := model.next_reply(llm, self.question, seen)).intent is not None:
            if len(seen) == model.MOST_CALLS:
                self._notices.append(f"The model wanted more than its {model.MOST_CALLS} calls.")
                break
            call = self._make(
                reply.about or self.question,
                lambda planner: planner.call(reply.intent or "", reply.kind, reply.state),
            )
            if call is None or not reply.reads:
                break
            # In its own words: the call's arguments were found with the asker's rights, and may be private.
            seen.append((f"{reply.intent} {reply.about}".strip(), self._for_the_model(call)))
        return reply.summary

    @contextmanager
    def _planner(self, words: str) -> Iterator[Planner]:
        with reading(self.skill, self.reader) as connection:
            yield Planner(connection, words, mentions_in(connection, words, self.now), self.now)

    def _make(self, words: str, plan: Callable[[Planner], Call | None]) -> Call | None:
        """A refusal, such as that there is no such run, is an answer too."""
        call = None
        try:
            with self._planner(words) as planner:
                call = plan(planner)
            if call is None or call in self._calls:
                return call
            try:
                if call.name == "search" and not has_graph(self.skill.settings):
                    raise UnavailableError("No graph is set up, and a question must not wait for one.")
                result = self.as_asker(call.name, call.arguments)
            except (UnavailableError, AccessError, GraphError):
                if call.name != "search":
                    raise
                self._notices.append("The graph could not be reached, so lessons were matched by words.")
                with self._planner(words) as planner:
                    call = planner.in_place_of_search()
                result = self.as_asker(call.name, call.arguments)
        except (NotFoundError, InvalidInputError) as error:
            result = str(error)
        self._calls += [call] if call else []
        self._results.append(quoted_first(result, words) if isinstance(result, FailureListing) else result)
        return call

    def _for_the_model(self, call: Call) -> str:
        """Private rows never go to an LLM, whoever asks, so the call is made again without them."""
        own = self._results[self._calls.index(call)]
        try:
            shared = self.as_nobody(call.name, call.arguments)
        except (NotFoundError, InvalidInputError):
            shared = "Nothing was found."
        if isinstance(shared, Explanation) and shared.kind not in SUBJECTS:
            return self._lesson_or_packet(shared)
        if isinstance(shared, Explanation) and shared.kind == "fact":
            return f"{shared.id} is a fact, and is {shared.state}."  # Its log names people.
        if isinstance(shared, FailureListing):
            shared = quoted_first(shared, self.question)
        if not isinstance(own, str) and len(text_of(shared)) != len(text_of(own)):
            self._notices.append("Private rows are shown here, and were kept from the model.")
        return text_of(shared)

    def _lesson_or_packet(self, told: Explanation) -> str:
        """Their explanations reach into every user's attempts, so the model gets only what stands for all."""
        with reading(self.skill, NOBODY) as connection:
            if not ids.named(connection, [told.id]):
                return "It is private, or no dream has read it yet. The asker can see it."
        passes, failures = (
            sum(getattr(each, name) for each in told.evidence) for name in ("passes", "failures")
        )
        about = f"{told.id} ({told.kind}) is {told.state}. {told.reason} {told.why_empty}".strip()
        record = [f"Passed {passes}, failed {failures}."] if told.evidence else []
        return "\n".join([about, told.text, *told.procedure, *record])
