"""tau2-bench results, and single simulations. Of `tasks`, which holds the answers, only tickets are read."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from forge_memory.core.errors import InvalidInputError
from forge_memory.core.reading import files
from forge_memory.importers.attempts import AS_BEFORE, name_in
from forge_memory.importers.formats import common, earlier, messages, tau_bench
from forge_memory.importers.formats.place import RecordPlace, mapping, mappings, required_list

NAME = "tau2-bench"
_NOT_THE_AGENTS_FAULT = ("infrastructure_error", "user_error")


def recognises(record: Mapping[str, Any]) -> bool:
    is_simulation = {"task_id", "messages", "reward_info"} <= record.keys()
    return "item" not in record and (is_simulation or {"simulations", "tasks", "info"} <= record.keys())


def attempts(record: Mapping[str, Any], place: RecordPlace) -> Iterator[dict[str, Any]]:
    if "simulations" not in record:
        beside = place.once(_results_in, place.folders[1]) if len(place.folders) > 1 else {}
        before = earlier.chat(record, required_list(record, "messages"))
        yield _attempt(record, beside, place) | {AS_BEFORE: before}
        return
    for number, simulation in enumerate(required_list(record, "simulations"), 1):
        with place.apart(f"Simulation {number}"):
            yield _attempt(simulation, record, place)


def _results_in(folder: Path) -> Mapping[str, Any]:
    """A run may be saved as `results.json` and `simulations/*.json`."""
    with contextlib.suppress(InvalidInputError):
        return mapping(files.document(folder / "results.json"))
    return {}


def _attempt(simulation: Mapping[str, Any], results: Mapping[str, Any], place: RecordPlace) -> dict[str, Any]:
    if (id := name_in(simulation, "task_id")) is None:
        raise InvalidInputError('The field "task_id" is missing.')
    said = required_list(simulation, "messages") if simulation.get("messages") is not None else []
    conversation = [each for message in said for each in mappings(message.get("tool_messages")) or [message]]
    # A voice run keeps its calls by the tick.
    ticks = [] if said else mappings(simulation.get("ticks"))
    place.unread["in a voice run"] += sum(len(mappings(each.get("agent_tool_calls"))) for each in ticks)
    environment = mapping(mapping(results.get("info")).get("environment_info"))
    domain = common.text_of(environment.get("domain_name")) or tau_bench.domain_of(simulation.get("policy"))
    tickets = (task.get("ticket") for task in mappings(results.get("tasks")) if str(task.get("id")) == id)
    words = messages.first_request(conversation) or common.text_of(next(tickets, None))
    actions = messages.actions_in(conversation, place)
    is_void = simulation.get("termination_reason") in _NOT_THE_AGENTS_FAULT
    return {
        **common.task_of(words, "/".join(filter(None, ("tau2", domain, id)))),
        **(
            {"void": True}
            if is_void
            else common.reward_of(mapping(simulation.get("reward_info")).get("reward"))
        ),
        "id": simulation.get("id"),
        "category": domain,
        "run": f"trial-{simulation.get('trial') or 0}",
        "at": simulation.get("start_time"),
        "actions": actions,
        "output": common.last_output(actions),
    }
