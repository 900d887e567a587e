"""mini-swe-agent: do long attempts give packets that are short, and that still say where the fix went?"""

import json
import re
from pathlib import Path
from statistics import median

from benchmarks.scratch import scratch_memory
from benchmarks.trajectories.loading import imported
from dream.actions.reader import action_text
from forge_memory.core import nested_inputs
from forge_memory.core.tokens import count_tokens


def measure(data: Path) -> dict[str, dict[str, float]]:
    folder = data / "mini-swe-agent"
    with scratch_memory("swe") as memory:
        passes = [each for each in imported(memory, folder) if each.passed]
        memory.dream(graph=False)
        solved = sorted({each.item for each in passes})
        packets = {
            budget: [memory.run().item(id).recall(max_tokens=budget) for id in solved]
            for budget in (600, 2000)
        }
    replays = [
        count_tokens("\n".join(map(action_text, nested_inputs.actions(each.actions)))) for each in passes
    ]
    commands = [len(each.actions) for each in passes]
    print(
        f"{len(passes)} passes on {len(solved)} tasks; commands: median {median(commands):.0f}, "
        f"most {max(commands)}; tokens to replay one: median {median(replays):.0f}"
    )
    print("| Budget | Median tokens | Steps served | Median steps | Names a patched file | A step edits it |")
    print("|---|---|---|---|---|---|")
    patched = [_patched_files(folder, id) for id in solved]
    for budget, served in packets.items():
        firsts = [packet.lessons[0] for packet in served]
        steps = [len(lesson.procedure) for lesson in firsts if lesson.procedure]
        named = sum(
            _names(" ".join([e.text, *e.procedure]), files) for e, files in zip(firsts, patched, strict=True)
        )
        edited = sum(_names(" ".join(e.procedure), files) for e, files in zip(firsts, patched, strict=True))
        tokens = median(packet.tokens for packet in served)
        print(f"| {budget} | {tokens:.0f} | {len(steps)} | {median(steps or [0]):.0f} | {named} | {edited} |")
    bars = {"Replaying the pass": median(replays), "Forge Memory": median(p.tokens for p in packets[600])}
    return {"mini-swe-agent, median tokens shown": {name: round(tokens) for name, tokens in bars.items()}}


def _patched_files(folder: Path, task: str) -> set[str]:
    """From the submitted patches, which the memory never reads."""
    patches = (
        json.loads(path.read_text())["info"].get("submission") for path in folder.rglob(f"{task}.traj.json")
    )
    edits = r"^--- a/(\S+)"
    return {
        file
        for patch in patches
        for file in re.findall(edits, patch or "", re.MULTILINE)
        if "test" not in file.split("/")[-1]
    }


def _names(text: str, files: set[str]) -> bool:
    return any(file in text for file in files)
