"""The results as Markdown: each target, met or missed, then the figures behind them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from benchmarks.speed.systems import PEERS, PRODUCT, TITLES

Results = Mapping[str, Any]
"""By section. A section that has not run is absent, and a system that could not run has `not_run`."""


@dataclass(frozen=True)
class Outcome:
    ours: str
    theirs: str
    value: float
    own: float | None = None
    """The same ratio, with the embedder left out of both sides."""


@dataclass(frozen=True)
class Target:
    measure: str
    limit: float
    outcome: Callable[[Results], Outcome]
    at_least: bool = False

    def row(self, results: Results) -> list[str]:
        wanted = f"{'≥' if self.at_least else '≤'} {self.limit:,g}"
        try:
            found = self.outcome(results)
        except LookupError:
            return [self.measure, "", "", "", wanted, "not run", ""]
        met = found.value >= self.limit if self.at_least else found.value <= self.limit
        own = "" if found.own is None else _number(found.own)
        verdict = "met" if met else "**missed**"
        return [self.measure, found.ours, found.theirs, _number(found.value), wanted, verdict, own]


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _ratio(ours: Mapping[str, float], theirs: Mapping[str, float], rank: str, whose: str) -> Outcome:
    own = ours[f"own_{rank}"] / theirs[f"own_{rank}"]
    against = f"{_number(theirs[rank])} ms, {whose}"
    return Outcome(f"{_number(ours[rank])} ms", against, ours[rank] / theirs[rank], own)


def _against(
    who: str, call: str, rank: str, peers: Sequence[str], theirs: str
) -> Callable[[Results], Outcome]:
    """Against the fastest of those peers that ran."""

    def outcome(results: Results) -> Outcome:
        times = results["timing"]
        fastest = sorted((times[peer][theirs][rank], peer) for peer in peers if theirs in times.get(peer, ()))
        peer = fastest[0][1]
        return _ratio(times[who][call], times[peer][theirs], rank, TITLES[peer])

    return outcome


def _hit(split: str) -> Callable[[Results], Outcome]:
    def outcome(results: Results) -> Outcome:
        hits = {name: each[split]["hit"] for name, each in results["locomo"].items() if split in each}
        best = max(hits.keys() - {PRODUCT}, key=hits.__getitem__, default=None)
        return Outcome(
            f"{hits[PRODUCT]:.3f}", f"{hits[best]:.3f}, {TITLES[best]}" if best else "", hits[PRODUCT]
        )

    return outcome


def _more_lessons(results: Results) -> Outcome:
    small, large = (results["recall-scale"][size] for size in ("small", "large"))
    return _ratio(large["recall"], small["recall"], "p95", f"at {small['held']:,}")


def _longer(section: str, shape: str) -> Callable[[Results], Outcome]:
    def outcome(results: Results) -> Outcome:
        small, large = (results[section][shape][size] for size in ("small", "large"))
        return _ratio(large["recall"], small["recall"], "p50", f"at {small['held']:,} attempts")

    return outcome


def _sooner(task: str) -> Callable[[Results], Outcome]:
    def outcome(results: Results) -> Outcome:
        ours, theirs = (results["cold"][task][whose]["whole"] for whose in ("ours", "against"))
        return Outcome(f"{_number(ours)} ms", f"{_number(theirs)} ms, the other checkout", ours / theirs)

    return outcome


def _more_facts(which: str, rank: str) -> Callable[[Results], Outcome]:
    def outcome(results: Results) -> Outcome:
        scale = results["fact-scale"]
        large, base = (
            {rank: times[rank], f"own_{rank}": times[f"{rank} without embedding"]}
            for times in (scale["ms"][f"search, {which}"], scale["ms"]["search, base"])
        )
        return _ratio(large, base, rank, f"at {scale['sizes']['base']:,}")

    return outcome


def _next_dream(shape: str) -> Callable[[Results], Outcome]:
    def outcome(results: Results) -> Outcome:
        return _dreams(results["next-dream"][shape], results["next-dream"]["base"], 1)

    return outcome


def _first_dream(results: Results) -> Outcome:
    small, large = (results["first-dream"][size] for size in ("small", "large"))
    return _dreams(large, small, large["history"] / small["history"])


def _dreams(large: Mapping[str, float], small: Mapping[str, float], divisor: float) -> Outcome:
    both = large, small
    ours, theirs = (f"{_number(each['seconds'])} s at {each['history']:,} attempts" for each in both)
    own = [each["seconds"] - each["embedding_cpu_seconds"] for each in both]
    ratio = large["seconds"] / small["seconds"]
    return Outcome(ours, theirs, ratio / divisor, own[0] / own[1] / divisor)


def _figure(*path: str, unit: str = "") -> Callable[[Results], Outcome]:
    def outcome(results: Any) -> Outcome:
        for key in path:
            results = results[key]
        return Outcome(f"{_number(results)}{unit}", "", results)

    return outcome


def _heavy(results: Results) -> Outcome:
    loaded = sorted({*results["imports"]["import forge_memory"], *results["imports"]["--help"]})
    return Outcome(", ".join(loaded) or "none", "", len(loaded))


_FOUND = "share of an exact search found"
TARGETS = (
    Target("LoCoMo hit@10, all ten conversations", 0.8, _hit("all"), at_least=True),
    Target("LoCoMo hit@10, the three tuned on", 0.8, _hit("tuning"), at_least=True),
    Target("LoCoMo hit@10, the other seven", 0.8, _hit("held out"), at_least=True),
    Target("`facts.search` p50", 1, _against(PRODUCT, "search", "p50", ["langgraph"], "search")),
    Target("`facts.search` p50", 0.1, _against(PRODUCT, "search", "p50", ["hindsight"], "search")),
    Target("`item.recall` p95", 1, _against("lessons", "recall", "p95", ["langgraph"], "search")),
    Target("`item.recall` p95", 0.05, _against("lessons", "recall", "p95", ["graphiti"], "search")),
    Target("`record` p50", 1, _against("lessons", "record", "p50", PEERS, "write")),
    Target("`remember` p50", 1, _against(PRODUCT, "write", "p50", PEERS, "write")),
    Target("Ten times the lessons: `item.recall` p95", 2, _more_lessons),
    Target(f"Ten times the lessons: {_FOUND}", 0.95, _figure("recall-scale", "large", "share_found"), True),
    Target("Ten times the attempts, on more tasks: recall p50", 1.5, _longer("recall-history", "tasks")),
    Target("Ten times the attempts, on the same tasks: recall p50", 1.5, _longer("recall-history", "runs")),
    Target("The same, in a run that records", 1.5, _longer("recall-history", "runs, recording")),
    Target("Ten times the undreamt attempts: recall p50", 2, _longer("recall-backlog", "like tasks")),
    Target("A client's growth over long tasks", 250, _figure("recall-memory", "grown_mb", unit=" MB")),
    Target("A new process to its first packet, on a known task", 0.5, _sooner("a known task")),
    Target("A new process to its first packet, on a new task", 0.5, _sooner("a new task")),
    Target("Ten times the facts: `facts.search` p50", 2, _more_facts("large", "p50")),
    Target(f"Ten times the facts: {_FOUND}", 0.95, _figure("fact-scale", _FOUND, "large"), True),
    Target("Facts of many users: `facts.search` p95", 4, _more_facts("many users", "p95")),
    Target(
        "Facts of many users: the client's peak",
        1000,
        _figure("fact-scale", "client peak RAM, MB", unit=" MB"),
    ),
    Target("A dream after one run: ten times the runs", 2, _next_dream("runs")),
    Target("A dream after one run: ten times the items, unlike these", 2, _next_dream("other items")),
    Target("A dream after one run: ten times the items, like these", 2, _next_dream("alike items")),
    Target("A first dream: time for each attempt, at ten times as many", 1.5, _first_dream),
    Target("A first dream: peak", 2000, _figure("first-dream", "large", "peak_mb", unit=" MB")),
    Target("Heavy modules loaded by the import and by `--help`", 0, _heavy),
)


def markdown(results: Results) -> str:
    heading = (
        "Measure",
        "Forge Memory",
        "Against",
        "Ratio or figure",
        "Target",
        "Result",
        "Without embedding",
    )
    tables = [
        _table(heading, (target.row(results) for target in TARGETS)),
        _table(("LoCoMo hit@10", "Version", "Three tuned on", "Other seven", "All"), _locomo(results)),
        _table(
            ("Time, ms", "Holding", "p50", "p95", "p50 without embedding", "p95 without"), _times(results)
        ),
        _table(
            ("Through the server", "Calls a second", "`recall` p50", "p95", "`record` p50", "p95"),
            _server(results),
        ),
        _table(
            ("A new process, ms", "Whole", "Start and import", "Open", "First recall", "CPU"), _cold(results)
        ),
        _table(("Section", "Run on", "Commit", "Seconds", "Load before"), _runs(results)),
        "\n".join(f"- {line}" for line in results.get("machine", ())),
    ]
    return "\n\n".join(filter(None, tables))


def _table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [" | ".join(" ".join(str(cell).split()).replace("|", "\\|") for cell in row) for row in rows]
    top = [f"| {' | '.join(heading)} |", "|---" * len(heading) + "|"]
    return "\n".join([*top, *(f"| {line} |" for line in lines)]) if lines else ""


def _locomo(results: Results) -> Iterator[Sequence[object]]:
    for name, title in TITLES.items():
        if each := results.get("locomo", {}).get(name):
            hits = (
                f"{each[split]['hit']:.3f}" if split in each else ""
                for split in ("tuning", "held out", "all")
            )
            yield title, each.get("version") or f"not run: {each['not_run']}", *hits


def _times(results: Results) -> Iterator[Sequence[object]]:
    calls = {
        "search": "search",
        "write": "write",
        "recall": "`item.recall`",
        "record": "`record`, after a recall",
        "record_unrecalled": "`record`, with no recall before",
    }
    for name, each in [*results.get("timing", {}).items(), *results.get("recall-scale", {}).items()]:
        title = TITLES.get(name, TITLES[PRODUCT])
        if "not_run" in each:
            yield title, f"not run: {each['not_run']}", "", "", "", ""
        for call in (call for call in calls if call in each):
            times = (_number(each[call][rank]) for rank in ("p50", "p95", "own_p50", "own_p95"))
            yield f"{title}: {calls[call]}", f"{each['held']:,}", *times


def _server(results: Results) -> Iterator[Sequence[object]]:
    def row(title: str, figures: Results, remark: str = "") -> Sequence[object]:
        times = (figures[call][rank] for call in ("recall", "record") for rank in ("p50", "p95"))
        return title, _number(figures["calls_a_second"]) + remark, *(f"{_number(time)} ms" for time in times)

    for clients, each in results.get("server", {}).items():
        other = each.get("against")
        ratio = f" ({each['calls_a_second'] / other['calls_a_second']:.2f} times)" if other else ""
        yield row(f"{clients} at once", each, ratio)
        if other:
            yield row(f"{clients} at once, the other checkout", other)


def _cold(results: Results) -> Iterator[Sequence[object]]:
    for task, by_checkout in results.get("cold", {}).items():
        # Results that an earlier release wrote have bare figures here.
        for whose, times in by_checkout.items() if isinstance(by_checkout, dict) else ():
            title = task.capitalize() + ("" if whose == "ours" else ", the other checkout")
            yield title, *(_number(times[part]) for part in ("whole", "import", "open", "recall", "cpu"))


def _runs(results: Results) -> Iterator[Sequence[object]]:
    for section, each in results.get("runs", {}).items():
        name = f"{section} (not run: {each['not_run']})" if "not_run" in each else section
        yield name, each["at"][:10], each["commit"], each["seconds"], each["load"]
