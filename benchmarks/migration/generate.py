"""Generated histories. Their content is filler; their sizes and shapes follow the real formats."""

import contextlib
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks.migration.writer import RunWriter, open_database

PUBLISHED_ATTEMPTS = 1_800
RULES = 270
_EVENTS_AN_ATTEMPT = 28
_PROSE = "The setting was applied, and the scan should confirm it once the service has been restarted. "


def gemma_forge(folder: Path, attempts: int) -> None:
    """`memory.db` and `runs/`, with 28 events an attempt and a `graph_state` of all rules after each rule."""
    (folder / "runs").mkdir()
    rules = [f"xccdf_org.ssgproject.content_rule_setting_{number}_enabled" for number in range(RULES)]
    nodes = [
        {"id": id, "title": f"Enable {id[34:]}", "category": "kernel", "state": "queued", "attempts": 0}
        for id in rules
    ]
    with contextlib.closing(open_database(folder / "memory.db")) as database:
        number = 0
        while attempts:
            number += 1
            start = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=number)
            run = RunWriter(database, folder / "runs", f"run-{number}", start)
            made = 0
            for index, rule in enumerate(rules):
                tries = min(1 + (index + number) % 4, attempts - made)
                if tries:
                    made += tries
                    _rule(run, rule, tries, won=index % 3 > 0, events=made * _EVENTS_AN_ATTEMPT)
                    nodes[index] |= {"state": "done", "attempts": tries}
                    run.event("graph_state", "system", nodes=nodes)
            run.end(*(f"rm -f /tmp/{ban}" for ban in range(50)))
            attempts -= made


def _rule(run: RunWriter, rule: str, tries: int, *, won: bool, events: int) -> None:
    run.rule(rule, f"category-{len(rule) % 9}")
    for attempt in range(1, tries + 1):
        passed = won and attempt == tries
        lesson = "" if passed else f"Set {rule[34:]} in a file, as way {attempt} of {run.id} did not last."
        run.attempt(f"sysctl -w {rule[34:]}={attempt}\nsysctl --system", passed, lesson)
    run.end_rule(won)
    while run.events < events - 1:
        run.event("agent_response", "architect", text=f"{run.events}. {_PROSE * 5}", tokens={"prompt": 1500})


def attempts_jsonl(path: Path, size: int) -> None:
    with path.open("w") as file:
        number = 0
        while file.tell() < size:
            number += 1
            actions = [{"command": f"make part-{number}-{i}", "output": _PROSE * 30} for i in range(7)]
            line = {
                "run": f"run-{number // 500}",
                "item": number % 500,
                "title": f"Build part {number % 500}",
            }
            print(json.dumps(line | {"actions": actions, "passed": number % 2 == 0}), file=file)


def tau_bench_array(path: Path, size: int) -> None:
    """One JSON array, on one line."""
    with path.open("w") as file:
        number = 0
        while file.tell() < size:
            file.write("," if number else "[")
            number += 1
            said: list[dict[str, Any]] = [{"role": "system", "content": _PROSE * 70}]
            said.append({"role": "user", "content": f"Please change booking {number % 500}."})
            for step in range(6):
                call = {"name": "get_booking", "arguments": json.dumps({"id": number, "page": step})}
                said.append({"role": "assistant", "content": None, "tool_calls": [{"function": call}]})
                said.append({"role": "tool", "content": _PROSE * 22})
            record = {"task_id": number % 500, "trial": number // 500, "reward": number % 2, "traj": said}
            file.write(json.dumps(record))
        file.write("]")
