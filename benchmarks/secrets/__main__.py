"""Count the secrets that are missed in generated spellings, and the masks in real logs that hold none."""

import argparse
import contextlib
import json
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.data import DATA, read_lines, read_text
from benchmarks.secrets.corpus import samples
from dream.model import MASK
from forge_memory.core import nested_inputs
from forge_memory.core.masking import earlier_masks, mask

RULES: dict[str, Callable[[], contextlib.AbstractContextManager[None]]] = {
    "first release": earlier_masks,
    "now": contextlib.nullcontext,
}
_ROUNDS = 3


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.secrets", description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of data sets")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--parts", nargs="*", default=["development", "held_out"], help="of the spellings")
    parser.add_argument("--no-logs", action="store_true", help="leave the real logs out")
    parser.add_argument("--show", action="store_true", help="print what is missed, and each mask in the logs")
    options = parser.parse_args()
    for part in options.parts:
        _misses(part, options.seed, options.show)
    if not options.no_logs:
        for name, texts in _real_texts(options.data):
            _masks(name, texts, options.show)
        _times(options.data)


def _misses(part: str, seed: int, show: bool) -> None:
    drawn = list(samples(part, seed))
    for name, rules in RULES.items():
        with rules():
            missed = [each for each in drawn if each.is_missed_in(str(nested_inputs.actions([each.action])))]
        print(
            f"{part}, {name}: {len(drawn) - len(missed)} of {len(drawn)} masked "
            f"({1 - len(missed) / len(drawn):.1%}), in {len({each.spelling for each in drawn})} spellings"
        )
    last = {each.spelling: each.action for each in missed}
    for spelling, count in Counter(each.spelling for each in missed).most_common() if show else ():
        print(f"  missed {count}: {last[spelling]!r}")


def _masks(name: str, texts: set[str], show: bool) -> None:
    for rules_name, rules in RULES.items():
        with rules():
            changed = [(text, masked) for text in sorted(texts) if (masked := mask(text)) != text]
        count = sum(masked.count(MASK) - text.count(MASK) for text, masked in changed)
        size = sum(map(len, texts)) / 1e6
        print(f"{name}, {rules_name}: {count} masks, in {len(changed)} of {len(texts)} texts ({size:.1f} MB)")
        pairs = (pair for text, masked in changed for pair in zip(*map(_lines, (text, masked)), strict=False))
        for before, after in dict.fromkeys(pair for pair in pairs if MASK in pair[1]) if show else ():
            at = after.index(MASK)
            print(f"  {before[max(at - 50, 0) : at]}>>>{before[at : at + 40]}")


def _lines(text: str) -> list[str]:
    return re.split(r"\n|\\n", text)


def _times(data: Path) -> None:
    """The rules take turns, and the best round of each counts, so a busy machine slows both alike."""
    for work in ("coding", "sql", "office"):
        attempts = [line["actions"] for line in read_lines(data / "real-work" / f"{work}.jsonl.xz")][:100]
        best = dict.fromkeys(RULES, float("inf"))
        for name, rules in [*RULES.items()] * _ROUNDS:
            started = time.process_time()
            with rules():
                for actions in attempts:
                    nested_inputs.actions(actions)
            best[name] = min(best[name], (time.process_time() - started) * 1000 / len(attempts))
        before, now = best.values()
        print(
            f"{work}: cleaning an attempt takes {now:.2f} ms, against {before:.2f} ms ({now / before:.1f}x)"
        )


def _real_texts(data: Path) -> Iterator[tuple[str, set[str]]]:
    """The distinct texts of each set."""
    files = {
        "coding": "real-work/coding.jsonl.xz",
        "sql and office": "real-work/[so]*.jsonl.xz",
        "hardening scripts": "stig/rhel9.jsonl.gz",
        "gemma-forge": "gemma-forge/runs/*.jsonl",
        "reflections and lessons": "[rl]e[fs]*/*.jsonl*",
        "conversations": "[lt][oa]*/*.json.gz",
    }
    for name, pattern in files.items():
        paths = sorted(data.glob(pattern))
        read = [read_lines(path) if ".jsonl" in path.name else json.loads(read_text(path)) for path in paths]
        if not read:
            raise SystemExit(f"{data / pattern} is missing. Point --data at the folder of data sets.")
        yield name, set(_strings(read))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _strings(part)


if __name__ == "__main__":
    main()
