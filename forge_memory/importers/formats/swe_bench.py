"""SWE-bench reports, for one task or for a whole run. They hold verdicts, and no attempts."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from forge_memory.core.errors import InvalidInputError
from forge_memory.core.reading import files
from forge_memory.importers import spellings
from forge_memory.importers.formats.place import RecordPlace, mapping

NAME = "swe-bench-report"
_LEVELS_SEARCHED = 4


def recognises(record: Mapping[str, Any]) -> bool:
    return (
        _is_bare(record)
        or "resolved_ids" in record
        or (bool(record) and all("resolved" in mapping(v) for v in record.values()))
    )


def attempts(record: Mapping[str, Any], place: RecordPlace) -> list[dict[str, Any]]:
    return []


def _is_bare(report: Mapping[str, Any]) -> bool:
    """The leaderboard's copies leave the task's id to the name of their folder."""
    return "resolved" in report and "patch_exists" in report and "instance_id" not in report


def verdicts(report: Mapping[str, Any], path: Path) -> dict[str, bool | None]:
    """A task whose evaluation crashed or never ran has no verdict. An empty patch has failed."""
    if _is_bare(report):
        report = {path.resolve().parent.name: report}
    if "resolved_ids" not in report:
        return {id: spellings.boolean(each["resolved"], "resolved") for id, each in report.items()}
    found: dict[str, bool | None] = {}
    for name, passed in (("empty_patch_ids", False), ("unresolved_ids", False), ("resolved_ids", True)):
        ids = report.get(name) or []
        if not isinstance(ids, list):
            raise InvalidInputError(f'The field "{name}" must be a list.')
        found |= dict.fromkeys(map(str, ids), passed)
    return found


def repository_of(task: object) -> str | None:
    found = re.fullmatch(r"(.+__.+)-\d+", str(task)[:1000])
    return found[1] if found else None


def run_folder(place: RecordPlace, task: str) -> Path | None:
    """`<run>/<task>/` and `<run>/trajs/<task>/` are the usual layouts."""
    folders = place.folders
    above = folders[1:] if folders and folders[0].name == task else folders
    if above and above[0].name == "trajs":
        return above[0].parent
    return above[0] if above and above != folders else None


def verdict_near(place: RecordPlace, task: str, run_folder: Path | None) -> bool | None:
    """From a report where SWE-bench and its leaderboard put them, relative to the trajectory."""
    for folder in place.folders[:_LEVELS_SEARCHED]:
        reports = [folder / "report.json"] if folder.name == task else []
        if run_folder and folder.is_relative_to(run_folder):
            reports.append(folder / "logs" / task / "report.json")
        if run_folder:
            reports += [each / task / "report.json" for each in place.once(_models, folder, run_folder.name)]
        # Unlike pathlib's, this test takes a task's id that is too long for a file's name.
        found = [_verdicts_in(report) for report in reports if os.path.isfile(report)]  # noqa: PTH113
        if run_folder and not folder.parent.is_relative_to(run_folder):
            found += place.once(_run_reports, folder, run_folder)
        for each in found:
            if task in each:
                return each[task]
    return None


def verdict_beside(place: RecordPlace, task: str, folder: Path | None, *names: str) -> bool | None:
    """From the report that the agent's own harness leaves in the run's folder, else from one nearby."""
    for path in (folder / name for name in names if folder):
        if path.is_file() and task in (found := place.once(_verdicts_in, path)):
            return found[task]
    return verdict_near(place, task, folder)


def _models(folder: Path, run: str) -> list[Path]:
    return sorted((folder / "logs" / "run_evaluation" / run).glob("*"))


def _run_reports(folder: Path, run_folder: Path) -> list[dict[str, bool | None]]:
    """The harness names them `<model>.<run>.json`."""
    named = (each for each in sorted(folder.glob("*.json")) if each.name.endswith(f".{run_folder.name}.json"))
    return [_verdicts_in(each) for each in named]


def _verdicts_in(path: Path) -> dict[str, bool | None]:
    report = mapping(files.document(path))
    return verdicts(report, path) if recognises(report) else {}
