"""The providers in their order, with the rules after the last."""

from collections import Counter
from collections.abc import Iterator, Sequence

from forge_memory.capture import rules
from forge_memory.capture.grounding import grounded
from forge_memory.capture.provider import Provider
from forge_memory.capture.records import Finding, Line
from forge_memory.core.settings import Settings, llm_timeout
from forge_memory.stack.models.endpoints import EndpointError

PASSAGE_CHARACTERS = 12_000
_LINE_OVERHEAD = 40
_FAILURES_IN_A_ROW = 3


def passages(lines: Sequence[Line]) -> Iterator[Sequence[Line]]:
    start = size = 0
    for index, line in enumerate(lines):
        cost = len(line.text) + _LINE_OVERHEAD
        if size + cost > PASSAGE_CHARACTERS:
            yield lines[start:index]
            start, size = index, 0
        size += cost
    yield lines[start:]


class Chain:
    """For one capture. A provider that is down is not asked again, so its time-out is paid once."""

    def __init__(self, settings: Settings | None) -> None:
        endpoints = [each for each in (settings.llm, *settings.fallback_llms) if each] if settings else []
        self.providers = [Provider(each, n, llm_timeout()) for n, each in enumerate(endpoints, 1)]
        self.warnings: Counter[str] = Counter()
        self._failures: Counter[str] = Counter()

    def opinions(self, lines: Sequence[Line]) -> Iterator[tuple[str, list[Finding]]]:
        """Each extractor that answers, and its findings. The next is asked only when this is advanced."""
        for provider in self.providers:
            if self._failures[provider.name] >= _FAILURES_IN_A_ROW:
                continue
            try:
                findings = self._findings(provider, lines)
            except EndpointError as error:
                self._failures[provider.name] += _FAILURES_IN_A_ROW if error.lasting else 1
                self.warnings[f"Passed over {provider.name}: {error}."] += 1
            else:
                self._failures[provider.name] = 0
                yield provider.name, findings
        yield rules.NAME, rules.extract(lines)

    def _findings(self, provider: Provider, lines: Sequence[Line]) -> list[Finding]:
        candidates, malformed = provider.ask(lines)
        if malformed:
            self.warnings[f"Dropped a finding of {provider.name} that was malformed."] += malformed
        checked = [grounded(each, lines, provider.name) for each in candidates]
        findings = [each for each in checked if each]
        if checked and not findings:
            raise EndpointError("the transcript bears out nothing that it proposed")
        if dropped := len(checked) - len(findings):
            self.warnings[f"Dropped a finding of {provider.name} that the transcript does not bear out."] += (
                dropped
            )
        return findings
