"""Harbor trials: a `result.json` with the task and its reward, and ATIF trajectories below it."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from forge_memory.core.errors import InvalidInputError
from forge_memory.core.reading import files
from forge_memory.importers.formats import common, steps
from forge_memory.importers.formats.place import RecordPlace, mapping, mappings

NAME = "harbor"


def recognises(record: Mapping[str, Any]) -> bool:
    return "task_name" in record and not record.keys().isdisjoint({"trial_name", "verifier_result"})


def attempts(record: Mapping[str, Any], place: RecordPlace) -> list[dict[str, Any]]:
    if place.path.name == "result.json" or _is_copy(record, place):
        return attempts_in(place.folders[0], place)
    return [_attempt(record, None, place)]


def _is_copy(record: Mapping[str, Any], place: RecordPlace) -> bool:
    """Of the `result.json` beside it."""
    if not (place.folders and (result := place.folders[0] / "result.json").is_file()):
        return False
    with contextlib.suppress(InvalidInputError):
        beside = mapping(place.once(files.document, result))
        return all(beside.get(name) == record.get(name) for name in ("task_name", "trial_name"))
    return False


def trial_around(place: RecordPlace) -> Path | None:
    """For `<trial>/agent/*.json` and `<trial>/steps/<name>/agent/*.json`."""
    folders = place.folders
    if len(folders) < 2 or folders[0].name != "agent":
        return None
    trial = folders[3] if len(folders) > 3 and folders[2].name == "steps" else folders[1]
    return trial if (trial / "result.json").is_file() or (trial / "verifier").is_dir() else None


def holds_copy(place: RecordPlace) -> bool:
    """Whether this is the agent's own log in a trial, which Harbor has turned into a trajectory."""
    return any(each.name == "agent" and any(each.glob("trajectory.json*")) for each in place.folders[:8])


def attempts_in(trial: Path, place: RecordPlace) -> list[dict[str, Any]]:
    """The trial is one attempt, whichever of its files is met first."""
    if place.memo.setdefault(trial, place.path) != place.path:
        return []
    result = trial / "result.json"
    return [_attempt(mapping(files.document(result)) if result.is_file() else {}, trial, place)]


def verdict_of(result: Mapping[str, Any]) -> dict[str, Any]:
    if own := _reward(mapping(result.get("verifier_result")).get("rewards")):
        return own
    stages = [verdict_of(each) for each in mappings(result.get("step_results"))]
    return common.together(stages) if all(stages) else {}


def _attempt(result: Mapping[str, Any], trial: Path | None, place: RecordPlace) -> dict[str, Any]:
    transcript = steps.Trajectory(place)
    for path in _trajectories(result, trial) if trial else ():
        transcript.read_file(path)
    error = mapping(result.get("exception_info"))
    raised = ": ".join(
        filter(None, (common.text_of(error.get(f"exception_{k}")) for k in ("type", "message")))
    )
    task = result.get("task_name") or (trial.name.split("__")[0] if trial else None)
    if not task:
        raise InvalidInputError('The field "task_name" is empty.')
    attempt = {
        **common.task_of(transcript.request, task),
        **(verdict_of(result) or (_reward_in(trial / "verifier") if trial else {})),
        "category": result.get("source"),
        "run": trial.parent.name or NAME if trial else NAME,
        "target": result.get("trial_name") or (trial.name if trial else None),
        "at": result.get("started_at") or transcript.at,
    }
    return transcript.added_to(attempt, raised)


def _trajectories(result: Mapping[str, Any], trial: Path) -> list[Path]:
    order = [str(each.get("step_name")) for each in mappings(result.get("step_results"))]
    stages = sorted(
        (trial / "steps").glob("*"), key=lambda s: (order.index(s.name) if s.name in order else len(order), s)
    )
    return [path for folder in (trial, *stages) for path in sorted(folder.glob("agent/trajectory.json*"))[:1]]


def _reward_in(verifier: Path) -> dict[str, Any]:
    for path in (verifier / "reward.json", verifier / "reward.txt"):
        if path.is_file() and path.stat().st_size:
            return _reward(files.document(path))
    return {}


def _reward(rewards: object) -> dict[str, Any]:
    """The one named `reward`, else all of them."""
    if not isinstance(rewards, Mapping):
        return common.reward_of(rewards)
    if "reward" in rewards:
        return common.reward_of(rewards["reward"])
    return common.together([found for each in rewards.values() if (found := common.reward_of(each))])
