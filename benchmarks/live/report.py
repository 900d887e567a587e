"""Write the results as data and as Markdown, and show wrong answers for reading."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from statistics import fmean
from textwrap import indent
from typing import Any

from benchmarks.live.arms import PRODUCT
from benchmarks.live.differences import in_means, in_passes
from benchmarks.live.interface import Outcome, paragraphs
from benchmarks.live.trial import ArmResult, PartResult

Data = Mapping[str, Any]

_COSTS = {"steps": "Steps", "read": "Tokens read", "written": "Tokens written"}


def as_data(result: PartResult) -> Data:
    ours = result.arms.get(PRODUCT)
    return {
        "memory": {"attempts": len(result.past), "passes": sum(each.passed for each in result.past)},
        "arms": {name: _arm(arm) for name, arm in result.arms.items()},
        "differences": {
            name: _differences(ours.outcomes, arm.outcomes)
            for name, arm in result.arms.items()
            if ours and name != PRODUCT
        },
    }


def markdown(name: str, data: Data) -> str:
    memory = data["memory"]
    held = f"Each memory held {memory['attempts']} attempts, of which {memory['passes']} passed. "
    return paragraphs(
        f"## {name}",
        f"{held if memory['attempts'] else ''}Steps and tokens are means for a task.",
        _arms_table(data["arms"]),
        *(_lessons(arm, each["lessons"]) for arm, each in data["arms"].items() if each["lessons"]["count"]),
        _differences_table(data["differences"]) if data["differences"] else "",
        _groups_table(data["arms"]),
    )


def wrong_answers(result: PartResult, arms: Iterable[str]) -> str:
    shown = []
    for arm in (arm for arm in arms if arm in result.arms):
        for number, outcome in enumerate(result.arms[arm].outcomes):
            if outcome.passed:
                continue
            right = [name for name, other in result.arms.items() if other.outcomes[number].passed]
            fields = {"Packet": outcome.packet, "Answer": outcome.transcript, "Gold": outcome.gold}
            lines = [f"### {arm}, {outcome.task.id} ({outcome.group}): {outcome.task.title}"]
            lines += (f"{label}:\n{indent(text or '(empty)', '    ')}" for label, text in fields.items())
            lines += [f"Verdict: {outcome.message}", f"Passed by: {', '.join(right) or 'no arm of this run'}"]
            shown.append("\n".join(lines))
    return paragraphs(*shown)


def _arm(arm: ArmResult) -> Data:
    return {
        "tasks": len(arm.outcomes),
        "passes": sum(outcome.passed for outcome in arm.outcomes),
        **{cost: fmean(getattr(outcome, cost) for outcome in arm.outcomes) for cost in _COSTS},
        "cut": sum(answer.cut for outcome in arm.outcomes for answer in outcome.answers),
        "lessons": {
            "count": len(arm.lessons),
            **{key: sum(getattr(each, key) for each in arm.lessons) for key in ("read", "written", "cut")},
        },
        "outcomes": [
            {"task": outcome.task.id} | {key: getattr(outcome, key) for key in ("group", "passed", *_COSTS)}
            for outcome in arm.outcomes
        ],
    }


def _differences(ours: Sequence[Outcome], theirs: Sequence[Outcome]) -> Data:
    pairs = [(first.passed, second.passed) for first, second in zip(ours, theirs, strict=True)]
    wins, losses = pairs.count((True, False)), pairs.count((False, True))
    costs = {
        cost: asdict(in_means(*([getattr(each, cost) for each in arm] for arm in (ours, theirs))))
        for cost in _COSTS
    }
    return {"wins": wins, "losses": losses, "pass_rate": asdict(in_passes(wins, losses, len(pairs))), **costs}


def _arms_table(arms: Data) -> str:
    rows = (
        [
            name,
            f"{arm['passes']} of {arm['tasks']}",
            *(f"{arm[cost]:.1f}" for cost in _COSTS),
            str(arm["cut"]),
        ]
        for name, arm in arms.items()
    )
    return _table(["Arm", "Passes", *_COSTS.values(), "Replies cut short"], rows)


def _lessons(arm: str, lessons: Data) -> str:
    return (
        f"Besides that, `{arm}` read {lessons['read']:,} tokens and wrote {lessons['written']:,} to draw "
        f"lessons from the {lessons['count']} attempts that were retrieved ({lessons['cut']} cut short)."
    )


def _differences_table(differences: Data) -> str:
    rows = (
        [
            name,
            _with_interval(each["pass_rate"], scale=100),
            f"{each['wins']}, {each['losses']}",
            *(_with_interval(each[cost]) for cost in _COSTS),
        ]
        for name, each in differences.items()
    )
    return paragraphs(
        f"`{PRODUCT}` less each other arm, task by task, with 95% intervals:",
        _table(["Against", "Pass rate, in points", "Won, lost", *_COSTS.values()], rows),
    )


def _groups_table(arms: Data) -> str:
    rows: dict[str, list[str]] = {}
    for arm in arms.values():
        for group in dict.fromkeys(outcome["group"] for outcome in arm["outcomes"]):
            passes = [outcome["passed"] for outcome in arm["outcomes"] if outcome["group"] == group]
            rows.setdefault(group, [group]).append(f"{sum(passes)} of {len(passes)}")
    return _table(["Passes in", *arms], rows.values())


def _with_interval(difference: Data, scale: int = 1) -> str:
    ends = " to ".join(f"{end * scale:+.1f}" for end in difference["interval"] or ())
    return f"{difference['mean'] * scale:+.1f}" + (f" ({ends})" if ends else "")


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (heads, ["---"] * len(heads), *rows))
