"""What gemma-forge's scripts, evaluations and reflections mean, with its known faults allowed for."""

import ast
import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from dream.model import CUT
from dream.text.reflections import is_advice
from forge_memory.core import inputs, nested_inputs
from forge_memory.core.decoding import to_text
from forge_memory.core.errors import InvalidInputError
from forge_memory.importers import spellings

BAN_ITEM = "_global_ban"
HARNESS = "gemma-forge"
WON = ("completed", "remediated")
SHORT_FIELD = 200
"""Scripts, bans and an attempt's lesson were cut to this length, with no mark."""

_TAG = r"[ \t>#*_`-]*(?:\d\. *)?[*_`]*({})[*_`]*:[*_]*"
_TAGGED = re.compile(
    "^" + _TAG.format("DISTILLED|LESSON") + r"(.*?)(?=^" + _TAG.format("[A-Z]{5,}") + r"|\n\s*\n|\Z)",
    re.MULTILINE | re.DOTALL,
)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "'": "'", '"': '"', "\\": "\\"}


@dataclass(frozen=True)
class LoggedVerdict:
    passed: bool
    verified: bool


@dataclass(kw_only=True)
class Try:
    """An attempt as gemma-forge tells it."""

    rule: str | None
    number: int
    at: datetime
    logged: bool = True
    actions: list[dict[str, Any]] = field(default_factory=list)
    output: str = ""
    judgements: list[LoggedVerdict] = field(default_factory=list)
    awaits_verdict: bool = False
    judged_at: datetime | None = None
    lesson: str = ""
    remarks: list[str] = field(default_factory=list)
    bans: list[tuple[str, datetime]] = field(default_factory=list)
    tips_shown: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool | None:
        return self.judgements[-1].passed if self.judgements else None


def words(value: object) -> str:
    """Any field as text: models put numbers, lists and nothing where text belongs."""
    if isinstance(value, bytes):
        return to_text(value)
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def rule_id(value: object) -> str | None:
    id = inputs.storable(words(value))
    return id if id.strip() and len(id) <= inputs.LONGEST_ID else None


def marked_if_cut(text: str, longest: int = SHORT_FIELD) -> str:
    return f"{text} {CUT}" if len(text) == longest else text


def script_in(tool: str, args: object) -> str | None:
    script = args.get("fix_script") if tool == "apply_fix" and isinstance(args, Mapping) else None
    return script if isinstance(script, str) else None


def action_of(tool: str, args: object) -> dict[str, Any]:
    if (script := script_in(tool, args)) is not None:
        return {"command": marked_if_cut(script)}
    if isinstance(args, Mapping):
        args = {key: marked_if_cut(each) if isinstance(each, str) else each for key, each in args.items()}
    try:
        nested_inputs.data(args, "args")
    except InvalidInputError:
        args = words(args)
    return {"tool": rule_id(tool) or "unknown", "args": args}


def result_of(written: str) -> tuple[bool | None, str]:
    """Whether a tool worked, and what it said, from the repr of a dict that may be cut anywhere."""
    key, said = "result", written
    if start := re.match(r"""\{['"](\w+)['"]: (['"]?)""", written):
        key, said = start[1], written[start.end() :]
        said = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), said)
        if start[2] and len(written) < 10_000:
            with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError):
                said = words(ast.literal_eval(written)[key])
    if key == "error" or said.startswith("APPLY_FAILED"):
        return False, said
    return True if said.startswith("APPLIED") else None, said


def judge(rule: str, passed: bool, evaluation: Mapping[str, Any], applied: bool | None) -> LoggedVerdict:
    """The logged verdict stands, but is unverified where the evaluator's substring tests may have erred."""
    health, check = words(evaluation.get("health")), words(evaluation.get("rule_check"))
    scanned = re.search(r"= (PASS|FAIL|UNKNOWN)\b", check)
    finding = scanned[1] if scanned else None
    if passed:
        suspect = "pass" in rule.lower() or "UNHEALTHY" in health or finding in ("FAIL", "UNKNOWN")
        return LoggedVerdict(True, not (suspect or applied is False))
    could_not_check = finding == "UNKNOWN" or "error" in check.lower().partition("output:")[2]
    could_not_run = "passed" in evaluation and not health
    # The first evaluator failed a good fix for any error in the journal.
    only_journal = all(spellings.is_true(evaluation.get(key)) for key in ("health_ok", "rule_ok"))
    return LoggedVerdict(False, not (could_not_check or could_not_run or only_journal))


def is_deferred(evaluation: Mapping[str, Any]) -> bool:
    """It says that the attempt has not passed, but means that it is judged after a reboot."""
    return evaluation.get("failure_mode") == "needs_reboot" and not spellings.is_true(
        evaluation.get("passed")
    )


def judge_deferred(rule: str, passed: bool, reason: str) -> LoggedVerdict:
    """Rules share a reboot, so one that crashed, or never came, may be no fault of this attempt."""
    verdict = judge(rule, passed, {}, None)
    was_checked = passed or not re.search("exception|snapshot|no_outcome", reason)
    return LoggedVerdict(passed, verdict.verified and was_checked)


def deferred_rules(summary: Mapping[str, Any]) -> Iterator[tuple[Mapping[str, Any], bool]]:
    """Those in a run's summary, each with whether it passed in the end."""
    for name, passed in (("remediated_rules", True), ("escalated_rules", False)):
        rules = summary.get(name)
        for rule in rules if isinstance(rules, list) else ():
            if isinstance(rule, Mapping) and "deferred_reason" in rule:
                yield rule, passed


def output_of(passed: bool, evaluation: Mapping[str, Any]) -> str:
    """What the evaluator said, without the checks that were fine: their wording would read as errors."""
    said = [words(evaluation.get("summary"))]
    if "UNHEALTHY" in words(evaluation.get("health")) or not spellings.is_true(evaluation.get("health_ok")):
        said.append(words(evaluation.get("health")))
    if not spellings.is_true(evaluation.get("journal_clean")):
        said.append(words(evaluation.get("journal")))
    said.append(words(evaluation.get("rule_check")) or f"Evaluation {'passed' if passed else 'failed'}")
    return "\n".join(part.strip() for part in said if part.strip())


def lesson_in(reflection: str, longest: int) -> str:
    """The reflector's `DISTILLED` line, else its `LESSON` line. One that was cut off is the last resort."""
    whole, cut = {}, {}
    for found in _TAGGED.finditer(reflection):
        if text := tidy(found[2]):
            if len(reflection) == longest and found.end() == len(reflection):
                cut[found[1]] = f"{text} {CUT}"
            else:
                whole[found[1]] = text
    return whole.get("DISTILLED") or whole.get("LESSON") or next(iter(cut.values()), "")


def tidy(lesson: str) -> str:
    text = re.sub(r"^(?:[*_#>-]+\s+)+|\*\*|```\w*", "", lesson.strip())
    return " ".join(re.sub("^" + _TAG.format("DISTILLED|LESSON"), "", text).split())


def ban_of(pattern: str) -> str:
    """A ban is shown and never compiled, so one that is no valid regular expression does no harm."""
    bare = pattern.strip().removeprefix("**").strip().strip("`").strip()
    return f"{bare} {CUT}" if bare and len(pattern) == SHORT_FIELD else bare


def hand_lesson_to_win(failure: Try, win: Try) -> None:
    """The last failure's lesson is what led to the win, unless all it says is that something failed."""
    if failure.lesson and not win.lesson and is_advice(failure.lesson):
        win.lesson, failure.lesson = failure.lesson, ""
