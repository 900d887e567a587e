"""capture: propose facts and decisions from a transcript."""

from pathlib import Path
from typing import Any

import click

from forge_memory.capture.records import CaptureReport, Difference, Proposal
from forge_memory.cli.options import dry_run_option, json_option, open_memory, skill_option
from forge_memory.cli.output import notice, print_json, print_text
from forge_memory.core.settings import Settings


@click.command()
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True))
@skill_option
@click.option("--user", help="Whose facts these are. Left out, the skill's own.")
@click.option("--title", help="Only the conversations whose title has this in it.")
@click.option("--second-opinion", is_flag=True, help="Ask the next provider too, and show the differences.")
@click.option("--rules-only", is_flag=True, help="Send nothing to any provider.")
@click.option(
    "--max-passages",
    "most_passages",
    default=100,
    show_default=True,
    type=click.IntRange(1),
    help="Stop before sending more passages than this to a provider.",
)
@dry_run_option
@json_option
def capture(file: Path, skill: str | None, user: str | None, as_json: bool, **options: Any) -> None:
    """Propose facts and decisions from a transcript, for a person to approve.

    FILE is plain text, a ChatGPT or Claude export (zipped or not), or OpenAI messages. - is stdin.
    """
    from forge_memory.capture import capturing, reading

    transcript = reading.read_file(file)
    report = capturing.capture(
        open_memory(skill, create=True).facts(user, gate=True),
        transcript,
        Settings.from_environment(),
        progress=lambda done, total: notice(f"Read passage {done} of {total}.") if total > 1 else None,
        **options,
    )
    for warning in report.warnings:
        notice(f"Warning: {warning}")
    if as_json:
        print_json(report)
    else:
        _tell(report)


def _tell(report: CaptureReport) -> None:
    for proposal in report.proposals:
        if proposal.new:
            print_text(f"{proposal.id or 'new'}  {proposal.kind}  {proposal.text}")
            print_text(f'    {_place(proposal)}, {proposal.speaker}: "{proposal.quote}"')
    if report.differences is not None:
        print_text("The two opinions differ:" if report.differences else "The second opinion agrees.")
    for each in report.differences or ():
        print_text(f'  {_place(each)}: "{each.quote}"')
        print_text(f"    {each.first_extractor}: {' | '.join(each.first) or '-'}")
        print_text(f"    {each.second_extractor}: {' | '.join(each.second) or '-'}")
    known = len(report.proposals) - report.proposed
    notice(
        f"{'Would propose' if report.dry_run else 'Proposed'} {report.proposed} from {report.lines} lines, "
        f"by {' and '.join(report.extractors)}{f'; {known} captured or known before' if known else ''}."
        + (" Review them with `forge-memory facts inbox`." if report.proposed and not report.dry_run else "")
    )


def _place(found: Proposal | Difference) -> str:
    return f"{found.conversation}, {f'message {found.message}, ' if found.message else ''}line {found.line}"
