"""The results as Markdown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from benchmarks.learning import metrics
from benchmarks.learning.memories import ABLATIONS, PRODUCT, RIVAL
from benchmarks.learning.metrics import BySeed, Estimate, Metric, over_seeds, paired_difference, paired_ratio
from benchmarks.learning.results import Results

MIN_PASS_RATE_LEAD = 0.03
MAX_CALIBRATION_GAP = 0.1
# A flat curve would miss a bar of exactly zero half the time.
TOLERATED_DECLINE = 0.01


@dataclass(frozen=True)
class Column:
    heading: str
    metric: Metric
    scale: int = 1
    digits: int = 1


COLUMNS = (
    Column("Pass %", metrics.pass_rate, scale=100),
    Column("First try %", metrics.first_try_rate, scale=100),
    Column("Attempts per pass", metrics.attempts_per_pass, digits=2),
    Column("Tokens per pass", metrics.tokens_per_pass, digits=0),
    Column("Regressions per run", metrics.regressions_per_run),
    Column("Regressions outside outages", metrics.regressions_outside_outages),
)


@dataclass(frozen=True)
class Target:
    statement: str
    measured: str
    # None where the runs or seeds are too few to tell.
    met: bool | None


def targets(product: BySeed, rival: BySeed) -> Iterator[Target]:
    for statement, metric, least in (
        (f"{MIN_PASS_RATE_LEAD * 100:.0f} points ahead on pass rate", metrics.pass_rate, MIN_PASS_RATE_LEAD),
        ("Ahead on first-try rate", metrics.first_try_rate, 0.0),
    ):
        lead = paired_difference(metric, product, rival)
        yield Target(
            f"{statement} (interval above 0)",
            f"{_cell(lead, 100, sign='+')} points",
            None if lead is None or lead.margin is None else lead.mean > lead.margin and lead.mean >= least,
        )
    for statement, metric, limit in (
        ("A third fewer regressions", metrics.regressions_per_run, 2 / 3),
        ("The same, outside outages", metrics.regressions_outside_outages, 2 / 3),
        ("Half the tokens per pass", metrics.tokens_per_pass, 0.5),
        ("The same, with the packet's framing", metrics.prompt_tokens_per_pass, 0.5),
    ):
        ratio = paired_ratio(metric, product, rival)
        yield Target(
            statement, f"{_cell(ratio, digits=2)} of the rival's", ratio.mean <= limit if ratio else None
        )
    change = over_seeds(metrics.late_change, product)
    yield Target(
        "No decline (last two runs within 1 point of runs 3 and 4, or above)",
        f"{_cell(change, 100, sign='+')} points",
        change.mean >= -TOLERATED_DECLINE if change else None,
    )
    worst = metrics.worst_bin(product.values())
    yield Target(
        "Confidence within 0.1 of observed, in every well-filled bin",
        _bin_cell(worst),
        abs(worst[0] - worst[1]) <= MAX_CALIBRATION_GAP if worst else None,
    )


def markdown(results: Results) -> str:
    sections = [
        "# Learning curve (a simulation)\n\nMeans over seeds, ± half the 95% interval.",
        _table(
            "All runs",
            ["Memory", "Seeds", *(column.heading for column in COLUMNS)],
            [
                [
                    name,
                    str(len(seeds)),
                    *(_cell(over_seeds(c.metric, seeds), c.scale, c.digits) for c in COLUMNS),
                ]
                for name, seeds in results.items()
            ],
        ),
        _differences(results, [name for name in results if name not in (RIVAL, *ABLATIONS)], RIVAL),
        _differences(results, [name for name in results if name in ABLATIONS], PRODUCT),
        _by_run(results),
        _table(
            "Calibration of the advice that was followed, outside outages",
            ["Memory", "ECE", f"Worst bin of {metrics.WELL_FILLED} attempts or more"],
            [
                [name, _cell(error, digits=3), _bin_cell(metrics.worst_bin(seeds.values()))]
                for name, seeds in results.items()
                if (error := over_seeds(metrics.calibration_error, seeds))
            ],
        ),
    ]
    if PRODUCT in results:
        framed = _cell(over_seeds(metrics.framed_tokens_per_pass, results[PRODUCT]), digits=0)
        sections.append(
            f"With their framing (`packet.tokens`), {PRODUCT}'s packets take {framed} tokens per pass."
        )
        verdicts = {True: "met", False: "**missed**", None: "too few to tell"}
        rows = [
            [t.statement, t.measured, verdicts[t.met]]
            for t in targets(results[PRODUCT], results.get(RIVAL, {}))
        ]
        sections.append(_table(f"Targets, against {RIVAL}", ["Target", "Measured", "Verdict"], rows))
    return "\n\n".join(section for section in sections if section)


def _differences(results: Results, names: Sequence[str], reference: str) -> str:
    if reference not in results:
        return ""
    rows = []
    for name in names:
        differences = [(c, paired_difference(c.metric, results[name], results[reference])) for c in COLUMNS]
        rows.append([name, *(_cell(value, c.scale, c.digits, "+") for c, value in differences)])
    return _table(
        f"Difference from {reference}, paired by seed", ["Memory", *(c.heading for c in COLUMNS)], rows
    )


def _by_run(results: Results) -> str:
    runs = range(max(len(tally.runs) for seeds in results.values() for tally in seeds.values()))
    return _table(
        "Pass % by run, outside outages",
        ["Memory", *(str(run + 1) for run in runs)],
        [
            [name, *(_cell(over_seeds(metrics.in_runs(slice(run, run + 1)), seeds), 100, 0) for run in runs)]
            for name, seeds in results.items()
        ],
    )


def _cell(value: Estimate | None, scale: int = 1, digits: int = 1, sign: str = "") -> str:
    if value is None:
        return "n/a"
    margin = "" if value.margin is None else f" ± {value.margin * scale:.{digits}f}"
    return f"{value.mean * scale:{sign}.{digits}f}{margin}"


def _bin_cell(pair: tuple[float, float] | None) -> str:
    return f"stated {pair[0]:.2f}, observed {pair[1]:.2f}" if pair else "n/a"


def _table(title: str, headings: list[str], rows: list[list[str]]) -> str:
    if not rows:
        return ""
    lines = [headings, ["---"] * len(headings), *rows]
    return f"## {title}\n\n" + "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
