"""Give verdicts from a file to attempts that are already stored."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from forge_memory.core import inputs
from forge_memory.core.errors import InvalidInputError, NotFoundError
from forge_memory.core.reading import files
from forge_memory.importers import attempts, spellings
from forge_memory.importers.formats import common, harbor, swe_bench
from forge_memory.importers.problems import Problems
from forge_memory.postgres import episodes, imports
from forge_memory.postgres.context import Skill
from forge_memory.postgres.episodes import Verdict

_NAMES = {
    "attempt": ("attempt", "attempt_id", "id"),
    "item": ("item", "item_id", "task_id", "instance_id"),
    "run": ("run", "run_id"),
    "passed": ("passed", "resolved", "verdict"),
}


def apply(
    skill: Skill, paths: Sequence[Path], run: str | None, tell: Callable[[str], None]
) -> dict[str, Any]:
    problems = Problems(tell)
    counts: Counter[str] = Counter()
    for path in (each for given in paths for each in files.within(given)):
        for record in files.rows(path):
            try:
                for claim, from_report in _claims(skill, files.object_in(record), path):
                    try:
                        counts[_apply(skill, claim, run)] += 1
                    except (NotFoundError, InvalidInputError) as error:
                        # A report lists every task of the benchmark, imported or not.
                        if from_report and isinstance(error, NotFoundError):
                            counts["not_imported"] += 1
                        else:
                            problems.add(files.name_of(path), record.line, error)
            except InvalidInputError as error:
                problems.add(files.name_of(path), record.line, error)
    if not (counts["added"] or counts["unchanged"] or problems.count):
        names = ", ".join(map(files.name_of, paths))
        raise InvalidInputError(
            f"No verdict in {names} is about a stored attempt. Import the attempts first."
        )
    return {
        **{key: counts[key] for key in ("added", "unchanged", "without_verdict", "not_imported")},
        "rejected": problems.count,
        "problems": problems.listed,
    }


def _claims(skill: Skill, record: Mapping[str, Any], path: Path) -> Iterator[tuple[dict[str, Any], bool]]:
    if swe_bench.recognises(record):
        # The harness names a run's report `<model>.<run>.json`.
        run = path.name.removesuffix(".json").rpartition(".")[2]
        with skill.database.transaction() as connection:
            hint = {"likely_run": run} if imports.has_run(connection, run) else {}
        for item, passed in swe_bench.verdicts(record, path).items():
            yield {"item": item, "passed": passed, **hint}, True
    elif harbor.recognises(record):
        trial = {"item": record["task_name"], "likely_target": record.get("trial_name")}
        yield trial | harbor.verdict_of(record), True
    else:
        given = {key: value for key, value in spellings.fields(record).items() if value not in ("", None)}
        if not {"void", "reward", *_NAMES["passed"]} & spellings.fields(record).keys():
            raise InvalidInputError('A verdict needs the field "passed", "reward" or "void".')
        claim = {
            name: given[other] for name, others in _NAMES.items() for other in others[::-1] if other in given
        }
        if str(claim.get("passed")).strip().lower() == "void":
            claim |= {"passed": None, "void": True}
        yield common.reward_of(given.get("reward")) | given | claim, False


def _apply(skill: Skill, claim: Mapping[str, Any], run: str | None) -> str:
    verdict = attempts.verdict_of(claim, "")
    if verdict is None:
        return "without_verdict"
    wanted = wanted_of(claim, run)
    with skill.database.transaction(all_users=True) as connection:
        imports.take_turn(connection)
        found = imports.attempts_matching(connection, wanted)
        if trial := claim.get("likely_target"):
            found = [row for row in found if row.target == trial] or [row for row in found if not row.target]
        attempt = _the_one(found, wanted, verdict)
        if _stands(attempt, verdict):
            return "unchanged"
        episodes.add_verdict(connection, attempt.id, replace(verdict, id=inputs.id_or_new(None, "V")))
    return "added"


def wanted_of(claim: Mapping[str, Any], run: str | None) -> dict[str, str | None]:
    wanted = {name: attempts.name_in(claim, name) for name in ("attempt", "item", "run", "user", "target")}
    if not (wanted["attempt"] or wanted["item"]):
        raise InvalidInputError('A verdict needs the field "attempt" or "item".')
    return wanted | {"run": wanted["run"] or run or claim.get("likely_run")}


def _stands(row: Any, verdict: Verdict) -> bool:
    given = (verdict.passed, verdict.verified, row.score if verdict.score is None else verdict.score)
    return bool(row.judged) and (row.passed, row.verified, row.score) == given


def _the_one(found: Sequence[Any], wanted: Mapping[str, str | None], verdict: Verdict) -> Any:
    named = ", ".join(
        f"{'id' if name == 'attempt' else name} {value!r}" for name, value in wanted.items() if value
    )
    if not found:
        raise NotFoundError(f"There is no attempt with {named}. Import it first.")
    if len(found) == 1:
        return found[0]
    waiting = [row for row in found if not row.judged]
    # With none waiting, this is the same file again.
    likely = waiting or [row for row in found if _stands(row, verdict)][:1]
    if len(likely) != 1:
        ids = ", ".join(row.id for row in (waiting or found)[:5])
        raise InvalidInputError(f'Several attempts have {named}: {ids}. Give "attempt", "run" or --run.')
    return likely[0]
