"""Give a live model unseen tasks, with no memory, with simple rivals and with Forge Memory, and compare."""

import argparse
import json
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from benchmarks.data import DATA
from benchmarks.live import report
from benchmarks.live.arms import NONE, PRODUCT
from benchmarks.live.cache import Cache
from benchmarks.live.errors import CannotRunError
from benchmarks.live.interface import Part, paragraphs
from benchmarks.live.model import KEY_VARIABLE, Model
from benchmarks.live.shell.part import ShellPart
from benchmarks.live.sql import questions
from benchmarks.live.sql.part import SqlPart
from benchmarks.live.trial import run_part

PARTS = ("sql", "shell")
ARMS = (NONE, "replay", "schema", "written", PRODUCT)


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    try:
        model = Model(
            options.url,
            options.model,
            cache=Cache(options.cache),
            system_prefix=options.system_prefix,
            parallel=options.parallel,
        )
        with closing(model):
            _run(model, options)
    except (CannotRunError, OSError) as error:
        raise SystemExit(str(error)) from None


def _run(model: Model, options: argparse.Namespace) -> None:
    # Every part is set up first, so that what is missing shows before the model has run for an hour.
    parts = {name: _part(name, model, options) for name in options.parts}
    parts = {name: part for name, part in parts.items() if set(part.arms) & set(options.arms)}
    if not parts:
        raise CannotRunError("Only the sql part has the arm schema.")
    figures = {}
    print(f"# {options.model}")
    for name, part in parts.items():
        result = run_part(name, part, options.arms)
        figures[name] = report.as_data(result)
        wrong = report.wrong_answers(result, options.wrong)
        print(f"\n{paragraphs(report.markdown(name, figures[name]), wrong)}", flush=True)
        if options.json:
            settings = {key: getattr(options, key) for key in ("model", "system_prefix", "seed", "limit")}
            options.json.write_text(json.dumps(settings | {"parts": figures}, indent=2) + "\n")


def _part(name: str, model: Model, options: argparse.Namespace) -> Part:
    if name == "sql":
        return SqlPart(model, questions.load(options.data), options.limit)
    return ShellPart(model, options.seed, options.limit)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.live",
        description=__doc__,
        epilog=f"If the endpoint needs a key, put it in {KEY_VARIABLE}.",
    )
    add = parser.add_argument
    add("--url", required=True, help="an OpenAI-compatible endpoint, such as http://127.0.0.1:8080/v1")
    add("--model", required=True, help="the model's name there")
    add("--system-prefix", default="", metavar="TEXT", help="starts each system prompt, such as /no_think")
    add("--parts", nargs="+", choices=PARTS, default=PARTS)
    add("--arms", nargs="+", choices=ARMS, default=ARMS, help="schema runs only in the sql part")
    add("--limit", type=_positive, metavar="N", help="score only N tasks of each part, evenly spread")
    add("--parallel", type=_positive, default=1, metavar="N", help="how many requests to have in flight")
    add("--cache", type=Path, metavar="FILE", help="keep answers here, and ask only what it does not hold")
    add("--json", type=Path, metavar="FILE", help="write the figures here too, with each task's outcome")
    add("--wrong", nargs="+", choices=ARMS, default=(), metavar="ARM", help="print these arms' wrong answers")
    add("--seed", type=int, default=0, help="of the shell part's chores")
    add("--data", type=Path, default=DATA, help="the folder of data sets")
    return parser


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


if __name__ == "__main__":
    main()
