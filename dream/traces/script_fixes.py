"""Where a script got an attempt past an error: the lines that were new in it."""

import json
from collections.abc import Iterator

from dream.fitting.blanks import records_in
from dream.patterns import regex
from dream.traces.signatures import signature
from dream.traces.steps import Step, Trace
from dream.traces.ways_out import read_another_way, runner_of

_REACH = 12
_MOST_LINES = 40
_LONGEST_LINE = 100
_TEXT_OF_LINES = regex(r'"(?:[^"\\]|\\.)*+"')
_SAYS_NOTHING = regex(r"#|//|(?:print|echo|return|except|else|elif|if|for|console\.log)\b|\W*\w*\W*$")


def new_lines(trace: Trace, at: int) -> tuple[str, ...]:
    """Empty unless the script that failed here got further, or a script read what this step could not."""
    failed, later = trace.steps[at], trace.steps[at + 1 : at + 1 + _REACH]
    start = at + 1
    for position, step in enumerate(later, start):
        is_rerun = not failed.operation.is_call and runner_of(step) == runner_of(failed)
        if is_rerun and step.failed and signature(step.error) == signature(failed.error):
            start = position + 1  # What was written so far did not help.
        elif (is_rerun and not step.skipped) or read_another_way(step, failed):
            written = [line for each in trace.steps[start : position + 1] for line in _lines(each)]
            known = {line for each in trace.steps[:start] for line in _lines(each)} if written else set()
            return tuple(dict.fromkeys(line for line in written if line not in known))[:_MOST_LINES]
    return ()


def _lines(step: Step) -> Iterator[str]:
    """Of a here-document, a script in quotes, or what a tool was given to write."""
    if step.operation.is_call:
        texts = [json.loads(each) for each in _TEXT_OF_LINES.findall(step.text) if "\\n" in each]
    else:
        texts = [step.text.partition("\n")[2]]
    lines = (line.strip() for text in texts for line in text.splitlines())
    return (line for line in lines if _is_telling(line))


def _is_telling(line: str) -> bool:
    return (
        len(line) <= _LONGEST_LINE
        and line.isprintable()
        and not (_SAYS_NOTHING.match(line) or records_in(line))
    )
