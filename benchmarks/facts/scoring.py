"""Score what a store returned against what each scenario made true."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from benchmarks.facts.stores import Hit
from benchmarks.facts.workload import SCENARIOS, Case, Statement

WEIGHTS = {
    "recall": 0.2,
    "precision": 0.2,
    "contradiction accuracy": 0.15,
    "correction accuracy": 0.15,
    "temporal accuracy": 0.1,
    "task success": 0.2,
}
_ASSERTED = ("current", "disputed")


@dataclass(frozen=True)
class Answer:
    case: Case
    now: list[Hit]
    then: list[Hit]

    def on_topic(self, hits: Sequence[Hit]) -> list[tuple[Statement, Hit]]:
        """A hit reads as its first statement, whose text it shows."""
        own = {each.id: each for each in self.case.statements}
        return [(own[hit.statements[0]], hit) for hit in hits if hit.statements[0] in own]

    @property
    def wanted(self) -> set[str | None]:
        return {each.value for each in self.case.statements if each.truth in ("true", "contested")}

    @property
    def asserted(self) -> list[tuple[Statement, Hit]]:
        """What was returned without being marked uncertain or past."""
        return [pair for pair in self.on_topic(self.now) if pair[1].state in _ASSERTED]

    @property
    def is_right(self) -> bool:
        """Exactly the true values are asserted: as disputed if they are contested, and else as current."""
        state = "disputed" if len(self.wanted) > 1 else "current"
        return {(said.value, hit.state) for said, hit in self.asserted} == {(v, state) for v in self.wanted}

    @property
    def first_is_true(self) -> bool:
        return any(said.value in self.wanted for said, _ in self.on_topic(self.now[:1]))

    def asserts(self, truth: str) -> bool:
        return any(said.truth == truth for said, _ in self.asserted)


def quality(answers: Sequence[Answer], held: Mapping[str, Sequence[Hit]]) -> dict[str, float]:
    """`held` is everything that the store keeps, by scenario."""

    def of(*scenarios: str) -> list[Answer]:
        return [each for each in answers if each.case.scenario in scenarios]

    returned = [pair for each in answers for pair in each.on_topic(each.now)]
    asserted = [said for each in answers for said, _ in each.asserted]
    odds = {"true": 1.0, "contested": 0.5}
    found = {
        **{name: fmean(each.is_right for each in of(name)) for name in SCENARIOS},
        "all scenarios": fmean(each.is_right for each in answers),
        "recall": fmean(a.wanted <= {said.value for said, _ in a.on_topic(a.now)} for a in answers),
        "precision": fmean(said.truth in odds for said in asserted),
        "false recall": fmean(each.asserts("false") for each in answers),
        "stale recall": fmean(each.asserts("stale") for each in answers),
        "contradiction accuracy": fmean(
            each.is_right for each in of("conflicting statements", "repeated misinformation", "better source")
        ),
        "correction accuracy": fmean(each.is_right for each in of("explicit correction", "belief disproved")),
        "recovery from user error": fmean(each.first_is_true for each in of("explicit correction")),
        "temporal accuracy": fmean(
            [said.value for said, _ in each.on_topic(each.then)] == [each.case.past[1]]
            for each in answers
            if each.case.past
        ),
        "calibration (Brier)": fmean((hit.confidence - odds.get(s.truth, 0)) ** 2 for s, hit in returned),
        "task success": fmean(each.first_is_true for each in answers),
        **_holdings(answers, held),
    }
    return found | {"composite quality": sum(weight * found[name] for name, weight in WEIGHTS.items())}


def _holdings(answers: Sequence[Answer], held: Mapping[str, Sequence[Hit]]) -> dict[str, float]:
    said = {(a.case.scenario, s.id): s for a in answers for s in (*a.case.statements, *a.case.bystanders)}
    holder = {(name, id): hit for name, hits in held.items() for hit in hits for id in hit.statements}
    true = [holder.get(name) for name, each in said.items() if each.truth in ("true", "contested")]
    kept = [(name, said[name, hit.statements[0]]) for name, hits in held.items() for hit in hits]
    distinct = {(name, each.text) for name, each in kept}
    times = [each.at for _, each in kept if each.at]
    return {
        "true facts wrongly retired": fmean(
            not hit or hit.state in ("superseded", "historical") for hit in true
        ),
        "true facts wrongly disputed": fmean(
            name in holder and holder[name].state == "disputed"
            for name, s in said.items()
            if s.truth == "true"
        ),
        "facts retained": len(distinct),
        "time span, days": (max(times) - min(times)).days,
        "duplicates": len(kept) - len(distinct),
    }
