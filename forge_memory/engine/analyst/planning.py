"""Turn an intent and what a question names into one call with its arguments."""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from dream.text.words import STOP_WORDS, stem, words
from forge_memory.core.errors import NotFoundError
from forge_memory.core.listings.answers import Call
from forge_memory.core.spans_of_time import Span
from forge_memory.engine.analyst.mentions import Mentions
from forge_memory.engine.analyst.routing import examples
from forge_memory.engine.analyst.tidying import asking_part
from forge_memory.engine.listings.runs import find_run
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.listings import ids, lessons, runs

_KINDS = {
    "pitfall": "pitfall gotcha trap warning hazard",
    "requirement": "requirement prerequisite precondition mandatory",
    "incident": "incident outage downtime",
    "taught": "rule hand manually human person people",
    "procedure": "procedure recipe",
    "workflow": "workflow",
    "note": "note",
}
_STATES = {
    "superseded": "superseded replaced outdated obsolete stale overtaken deprecated out-of-date no-longer",
    "retired": "retired withdrawn disabled",
    "held": "held reverted",
    "live": "live active",
}
_ORDERS = {"best_lessons": "passes", "worst_lessons": "failures"}
_ORDER = re.compile(
    r"\W*(?:(?:please|pls|can you|could you|go ahead and|now) )*(?:re-?run|retry|delete|remove|drop|erase"
    r"|forget|retire|revert|undo|roll back|disable|turn o(?:n|ff)|kill|cancel|(?:re)?schedule|kick off"
    r"|trigger|wipe|move|change|set|add|mark|pause|clear|reset|rename|edit|approve|enable|skip) (?!logs?\b)",
    re.IGNORECASE,
)
_OF_RUNS = re.compile(r"\b(?:agent|lessons?|failures?|pass rates?|packets?|runs|tasks?|errors)\b", re.I)
_HINT = 0.2
_MOST_TOPIC_WORDS = 8
_UP_TO_NOW = frozenset({"since", "now", "anymore", "longer"})
_INSTANT = timedelta(microseconds=1)


@dataclass(frozen=True)
class Planner:
    connection: Connection
    question: str
    found: Mentions
    now: datetime

    def wordings(self) -> list[str]:
        """The question, its asking part, and how it would read had it named the task that it describes."""
        text, topic = self.found.text, self.topic()
        if self.found.items or not self.item():
            return [text, asking_part(text)]
        named = " ".join("task" if stem(word) in topic else word for word in words(text))
        return [text, asking_part(text), re.sub(r"\b(?:the )?task(?:(?: the)? task)*\b", "the task", named)]

    def nearest(self, fits: Mapping[str, float]) -> str:
        """What a question names, and what the memory holds, speak for some intents and against others."""
        found, fits = self.found, dict(fits)
        if any(map(_ORDER.match, re.split(r"[.,;] +", found.text))):
            return "unrelated"  # A listing in reply could be taken to mean that it was done.
        topic, known, item = self.topic(), self.known_words(), self.item()
        is_of_runs = len(found.spans) > 1 or bool(_OF_RUNS.search(found.text))
        is_particular = bool(item) or 2 * len(known) > len(topic)
        for intent, is_ruled_out in {
            "unrelated": found.runs
            or found.items
            or is_of_runs
            or (len(known) > 1 and len(known) == len(topic)),
            "search": found.runs and not topic,
            "runs": found.items,
            "why": len(found.runs) > 1 or not (found or item),
        }.items():
            fits[intent] = -1 if is_ruled_out else fits[intent]
        for intent, is_likelier in {
            "search": is_particular
            and not (found.runs or found.items)
            and fits["search"] > fits["unrelated"],
            "why": item and fits["why"] > fits["search"] - _HINT,
            "failures": is_particular and fits["failures"] > fits["unrelated"],
            "compare": len(found.runs) == 2 or (found.runs and (found.spans or found.names_the_previous)),
            "lessons": self._named(_STATES) or self._kind() not in (None, "procedure"),
            "unrelated": topic and not (found or known or item) and fits["unrelated"] > _HINT,
        }.items():
            fits[intent] += _HINT if is_likelier else 0
        return max(fits, key=fits.__getitem__)

    def call(self, intent: str, kind: str | None = None, state: str | None = None) -> Call | None:
        """None for a question that no call answers."""
        found = self.found
        if found.ids:
            return self._call("why", id=found.ids[0])
        match intent:
            case "lessons" | "best_lessons" | "worst_lessons":
                return self._lessons(kind or self._kind(), state or self._named(_STATES), _ORDERS.get(intent))
            case "failures":
                return self._failures()
            case "compare" if found.items and not (found.runs or found.spans):
                return self._why()
            case "compare":
                return self._compare()
            case "why":
                return self._why()
            case "runs" if len(found.runs) == 1 and not found.spans:
                return self._why()
            case "runs":
                return self._call("runs", **self._span())
            case "report":
                return self._call("report", run=found.runs[0] if len(found.runs) == 1 else None)
            case "empty_packet":
                return self._empty_packet()
            case "search" if found.items:
                return self._why()
            case "search":
                return self._call("search", query=self.question)
        return None

    def in_place_of_search(self) -> Call:
        """For when the graph is down: the lessons that hold the question's rarest words."""
        known = self.known_words()
        together = lessons.counts(self.connection, lessons.Filter(query=" ".join(known)), True)
        query = " ".join(known if together else known[:1]) or " ".join(self.topic()) or self.question
        return self._call("lessons", query=query)

    def topic(self) -> list[str]:
        """The stems that are no part of asking."""
        stems = (stem(word) for word in words(self.found.text) if word not in STOP_WORDS and len(word) > 1)
        return [each for each in dict.fromkeys(stems) if each not in _asking()][:_MOST_TOPIC_WORDS]

    def known_words(self) -> list[str]:
        """Those of the topic that some lesson holds, the rarest first."""
        return lessons.words_held(self.connection, [_as_prefix(each) for each in self.topic()])

    def item(self, share: float = 0.5) -> str | None:
        """The task that is named, or the only one that has this share of the topic in its id and title.

        Two words and half of the topic always do.
        """
        if self.found.items or not (topic := self.topic()):
            return next(iter(self.found.items), None)
        best = ids.items_holding(self.connection, list(map(_as_prefix, topic)))
        enough = min(share * len(topic), max(2, len(topic) / 2))
        is_clear = best and best[0].held >= enough and all(each.held < best[0].held for each in best[1:])
        return best[0].id if is_clear else None

    def _named(self, choices: Mapping[str, str]) -> str | None:
        def stems(text: str) -> str:
            return f" {' '.join(map(stem, words(text)))} "

        said = stems(self.found.text)
        return next(
            (name for name, names in choices.items() if any(stems(e) in said for e in names.split())), None
        )

    def _kind(self) -> str | None:
        # A run teaches too, but only a person teaches the agent.
        is_taught = {"teach", "taught", "told"} & set(words(self.found.text))
        by_us = {"i", "we", "was", "were", "been", "someone", "anyone", "operator"} & set(
            words(self.question)
        )
        return self._named(_KINDS) or ("taught" if is_taught and by_us and not self.found.runs else None)

    def _lessons(self, kind: str | None, state: str | None, order: str | None) -> Call:
        item = next(iter(self.found.items), None)
        return self._call("lessons", kind=kind, state=state, order=order, item=item, **self._scope())

    def _failures(self) -> Call:
        """A time that holds just one run means that run, in which every error is listed."""
        scope = self._scope()
        if len(self.found.spans) == 1 and not self.found.runs:
            since, until, _ = self.found.spans[0]
            rows, total = runs.page(self.connection, since=since, until=until, limit=1)
            if total == 1 and since and since <= rows[0].started_at and rows[0].last_at < (until or self.now):
                scope = {"run": rows[0].id}
        return self._call("failures", item=self.item(share=1), **scope)

    def _scope(self) -> dict[str, str | None]:
        is_onward = {"since", "after"} & set(words(self.found.text))
        return {"run": self.found.runs[0]} if len(self.found.runs) == 1 and not is_onward else self._span()

    def _span(self) -> dict[str, str | None]:
        spans = list(self.found.spans)
        if self.found.runs:
            first, last = (find_run(self.connection, self.found.runs[at]) for at in (0, -1))
            spans = [Span(first.started_at, last.last_at + _INSTANT if first != last else None, "")]
        starts, ends = ([getattr(each, end) for each in spans] for end in ("since", "until"))
        bounds = {
            "since": all(starts) and min(starts, default=None),
            "until": all(ends) and max(ends, default=None),
        }
        return {name: at.astimezone(self.now.tzinfo).isoformat() for name, at in bounds.items() if at}

    def _runs_in(self, span: Span) -> list[str]:
        """Newest first."""
        rows, _ = runs.page(self.connection, since=span.since, until=span.until, limit=500)
        if not rows:
            raise NotFoundError(f"No run was under way at that time ({span.words}).")
        return [row.id for row in rows]

    def _compare(self) -> Call:
        found = self.found
        by_span = [self._runs_in(span) for span in found.spans]
        named = [*found.runs, *(each[0] for each in by_span)]
        if len(by_span) == 1 and not found.runs:
            # "Since Monday" sets the first run against the last. "Last night" is one run, or ends with one.
            is_long = (found.spans[0].until or self.now) - (found.spans[0].since or self.now) > timedelta(1.1)
            named += by_span[0][-1:] if is_long and not found.names_the_previous else []
        if len(set(named)) == 1 and (
            found.names_the_previous and not found.spans and self._is_only_previous()
        ):
            named = []
        elif len(set(named)) == 1 and _UP_TO_NOW.intersection(words(found.text)):
            named += [row.id for row in runs.page(self.connection, limit=1)[0]]
        rows = [find_run(self.connection, id) for id in dict.fromkeys(named)]
        rows = (
            sorted(rows, key=lambda row: (row.started_at, row.id)) or runs.page(self.connection, limit=1)[0]
        )
        if not rows:
            return self._call("compare")
        return self._call("compare", before=rows[0].id if rows[1:] else rows[0].previous, after=rows[-1].id)

    def _is_only_previous(self) -> bool:
        """As in "worse than the previous run", where the latest is meant without being named."""
        return self.found.text.count("the run") == 1

    def _why(self) -> Call:
        found = self.found
        item = self.item() if found.items or not found.runs else None
        named = found.runs or ([] if item else [id for span in found.spans for id in self._runs_in(span)])
        if item is None and len(named) != 1:
            return self._call("runs", **self._span())
        kind, id = ("item", item) if item else ("run", named[0])
        if kind == "run":
            find_run(self.connection, id)
        is_first_meaning = ids.named(self.connection, [id])[0].kind == kind
        return self._call("why", id=id if is_first_meaning else f"{kind}:{id}")

    def _empty_packet(self) -> Call:
        during = self.found.runs or [id for span in self.found.spans for id in self._runs_in(span)]
        packet = ids.last_empty_packet(self.connection, during or None, self.item())
        if packet is None:
            raise NotFoundError("No such packet was empty.")
        return self._call("why", id=packet)

    def _call(self, name: str, **given: str | None) -> Call:
        arguments = {key: value for key, value in given.items() if value}
        return Call(name=name, arguments=arguments, understood=_in_words(name, arguments, self.now))


@functools.cache
def _asking() -> frozenset[str]:
    """The stems with which questions ask, as opposed to those of what they ask about."""
    generic = [
        text
        for intent, texts in examples().items()
        if intent not in ("search", "unrelated")
        for text in texts
    ]
    asking = "search find look up mention right way command handle tips please need best should could would"
    return frozenset(map(stem, words(" ".join([*generic, asking, *_KINDS.values(), *_STATES.values()]))))


def _as_prefix(word: str) -> str:
    """A stem is not always the start of its word: that of "library" is "librari"."""
    return word.removesuffix("i") if len(word) > 4 else word


_CALLS = {
    "lessons": "list the lessons",
    "runs": "list the runs",
    "failures": "list the failures",
    "compare": "compare",
    "why": "explain",
    "report": "say whether memory helps",
    "search": "search the lessons",
}
_ARGUMENTS = {
    "id": "{}",
    "after": "{}",
    "before": "with {}",
    "kind": "of the kind {}",
    "state": "that are {}",
    "query": "for “{}”",
    "item": "of the task {}",
    "run": "in the run {}",
    "order": "with the most {} first",
    "since": "from {}",
    "until": "until {}",
}


def _in_words(name: str, arguments: Mapping[str, str], now: datetime) -> str:
    times = {key: arguments[key] for key in ("since", "until") if key in arguments}
    shown = {
        **arguments,
        **{key: f"{datetime.fromisoformat(at):%a %Y-%m-%d %H:%M}" for key, at in times.items()},
    }
    parts = [form.format(shown[key]) for key, form in _ARGUMENTS.items() if key in shown]
    return " ".join([_CALLS[name], *parts, *([f"({now.tzinfo})"] if times else [])])
