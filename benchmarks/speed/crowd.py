"""Clients at once, through `forge-memory serve`: this checkout, by turns with another if one is given."""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.speed.figures import summary
from benchmarks.speed.processes import ROOT, NotRunError
from dream.model import digest

CLIENTS = (1, 16)
_STEPS_A_CLIENT = {1: 16, 16: 8}

Turn = Callable[[int], dict[str, Any]]


def measure(size: int, rounds: int, against: Path | None = None) -> dict[str, Any]:
    """By the number of clients. The other checkout's figures are within each."""
    checkouts = [ROOT, against.resolve()] if against else [ROOT]
    taken: list[dict[int, list[dict[str, Any]]]] = [{count: [] for count in CLIENTS} for _ in checkouts]
    with contextlib.ExitStack() as stack:
        turns = [stack.enter_context(_crowd(each, size, place)) for place, each in enumerate(checkouts)]
        for turn in turns:
            turn(max(CLIENTS))
        for number in range(rounds):
            for count in CLIENTS:
                for turn, samples in list(zip(turns, taken, strict=True))[:: -1 if number % 2 else 1]:
                    samples[count].append(turn(count))
    return {
        str(count): _figures(taken[0][count]) | ({"against": _figures(taken[1][count])} if against else {})
        for count in CLIENTS
    }


def _figures(turns: list[dict[str, Any]]) -> dict[str, Any]:
    times = {call: [(each, 0) for turn in turns for each in turn[call]] for call in ("recall", "record")}
    calls = sum(map(len, times.values()))
    return {
        "calls_a_second": calls / sum(turn["seconds"] for turn in turns),
        "server_cpu_ms_a_call": sum(turn["server_cpu"] for turn in turns) * 1000 / calls,
        "client_cpu_ms_a_call": sum(turn["client_cpu"] for turn in turns) * 1000 / calls,
        **{call: summary(samples) for call, samples in times.items()},
    }


@contextlib.contextmanager
def _crowd(checkout: Path, size: int, place: int) -> Iterator[Turn]:
    """The checkout's own server and client, on a skill that its own code loaded."""
    name = digest(str(checkout), place)[:6]
    with subprocess.Popen(
        [sys.executable, "-P", Path(__file__).with_name("crowd_member.py"), name, str(size)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        cwd=checkout,
        env={**os.environ, "PYTHONPATH": str(checkout)},
    ) as process:

        def answer() -> Any:
            assert process.stdout
            if not (line := process.stdout.readline()):
                raise NotRunError(f"the server or the clients of {checkout} failed")
            return json.loads(line)

        def turn(clients: int) -> Any:
            print(clients, _STEPS_A_CLIENT[clients], file=process.stdin, flush=True)
            return answer()

        if not Path(answer()).is_relative_to(checkout):
            raise NotRunError(f"{checkout} is no checkout of Forge Memory")
        yield turn
