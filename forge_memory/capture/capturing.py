"""A capture from end to end: the one entry of the command and the route."""

from collections.abc import Callable, Sequence

from forge_memory.capture.chain import Chain, passages
from forge_memory.capture.grounding import unmatched
from forge_memory.capture.proposing import FactWriter, LocatedFinding, anchored, propose
from forge_memory.capture.records import CaptureReport, Conversation, Difference, Finding, Transcript
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.settings import Settings

MOST_PASSAGES = 100


def capture(
    facts: FactWriter,
    transcript: Transcript,
    settings: Settings,
    *,
    title: str | None = None,
    second_opinion: bool = False,
    rules_only: bool = False,
    most_passages: int = MOST_PASSAGES,
    dry_run: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> CaptureReport:
    """`facts` should be behind the gate. `most_passages` bounds what one call can spend at a provider."""
    conversations = _chosen(transcript, title)
    parts = [(each, list(passages(each.lines))) for each in conversations]
    total, done = sum(len(cut) for _, cut in parts), 0
    found: list[LocatedFinding] = []
    differences: list[Difference] | None = None
    extractors: dict[str, None] = {}
    chain = Chain(None if rules_only else settings)
    if chain.providers and total > most_passages:
        raise InvalidInputError(
            f"This would send {total:,} passages to a provider, and the limit is {most_passages:,}. "
            "Choose conversations by title, use the rules only, or run "
            "`forge-memory capture --max-passages N`."
        )
    for conversation, cut in parts:
        findings: list[Finding] = []
        for passage in cut:
            opinions = chain.opinions(passage)
            name, first = next(opinions)
            extractors[name] = None
            findings += first
            if second_opinion and (other := next(opinions, None)):
                extractors[other[0]] = None
                sides = (name, unmatched(first, other[1])), (other[0], unmatched(other[1], first))
                differences = (differences or []) + _differences(conversation, *sides)
                findings += sides[1][1]
            elif second_opinion:
                chain.warnings["No second opinion: no provider answered. See FORGE_MEMORY_LLM_URL."] = 1
            done += 1
            if chain.providers:
                progress(done, total)
        found += anchored(conversation, findings)
    proposals = propose(facts, found, dry_run=dry_run)
    return CaptureReport(
        format=transcript.format,
        conversations=len(conversations),
        lines=sum(len(each.lines) for each in conversations),
        proposed=sum(each.new for each in proposals),
        proposals=proposals,
        extractors=list(extractors),
        differences=differences,
        warnings=[
            *transcript.problems,
            *(text if times == 1 else f"{text} ({times} times)" for text, times in chain.warnings.items()),
        ],
        dry_run=dry_run,
    )


def _chosen(transcript: Transcript, title: str | None) -> list[Conversation]:
    chosen = [each for each in transcript.conversations if (title or "").casefold() in each.title.casefold()]
    if not chosen:
        some = ", ".join(repr(each.title) for each in transcript.conversations[:5])
        raise InvalidInputError(f"No conversation has {title!r} in its title. The titles begin: {some}.")
    return chosen


def _differences(
    conversation: Conversation, first: tuple[str, Sequence[Finding]], second: tuple[str, Sequence[Finding]]
) -> list[Difference]:
    lines = sorted({each.line for each in (*first[1], *second[1])}, key=lambda x: (x.message or 0, x.number))
    return [
        Difference(
            conversation=conversation.title,
            message=line.message,
            line=line.number,
            quote=line.text,
            first_extractor=first[0],
            first=[each.text for each in first[1] if each.line == line],
            second_extractor=second[0],
            second=[each.text for each in second[1] if each.line == line],
        )
        for line in lines
    ]
