"""Each parser that the project wrote, with what must hold for any input.

A target may raise `InvalidInputError`. Any other error is a finding. None opens a connection.
"""

import contextlib
import functools
import io
import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from dream.model import Action
from dream.text import error_lines
from dream.traces import signatures, steps
from forge_memory import InvalidInputError
from forge_memory.capture import reading, rules
from forge_memory.client.backends.wire import Wire
from forge_memory.core import inputs
from forge_memory.core.masking import mask
from forge_memory.core.names import skill_name
from forge_memory.core.reading import files
from forge_memory.core.reading.lines import PADDING
from forge_memory.facts import intake
from forge_memory.hooks import events, suite
from forge_memory.importers import attempts, spellings
from forge_memory.importers.facts import tables
from forge_memory.importers.formats import FORMATS, attempts_in
from forge_memory.importers.formats.place import RecordPlace
from forge_memory.importers.gemma import logs
from forge_memory.server.config import origin_of
from forge_memory.stack.addresses import Neo4jAddress, PostgresAddress
from tests.fuzz import samples


class Target(NamedTuple):
    parse: Callable[[bytes], None]
    samples: list
    """Texts, or values to be written as JSON."""

    def run(self, data):
        with contextlib.suppress(InvalidInputError):
            self.parse(data)


def written(sample):
    return (sample if isinstance(sample, str) else json.dumps(sample)).encode(errors="surrogatepass")


@functools.cache
def _folder():
    return tempfile.TemporaryDirectory(prefix="forge-memory-fuzz-")


def _saved(data):
    path = Path(_folder().name, "run", "trajs", "1-input.json")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def _text(data):
    return data.decode(errors="surrogateescape")


def _stored(data):
    return inputs.storable(_text(data))


def _assert_storable(*texts):
    assert all(inputs.storable(each) == each for each in texts)


def file_readers(data):
    path = _saved(data)
    with files.open_text(path) as text:
        content = "".join(iter(text.read, ""))
    records, rows = list(files.records(path)), list(files.rows(path))
    assert all(1 <= found.line <= content.count("\n") + 1 for found in records + rows)
    # Whatever is more than padding and empty arrays is either read or reported.
    assert records or not content.strip(f"{PADDING},[]")
    if content.startswith("{"):
        assert [found.line for found in rows] == [found.line for found in records]


def import_formats(data):
    path = _saved(data)
    with contextlib.closing(attempts.Occurrences()) as seen:
        records = list(files.records(path))
        objects = list(map(files.object_in, records))
        for format in (each for each in FORMATS if any(map(each.recognises, objects))):
            for attempt in attempts_in(format, records, RecordPlace(path, lambda _: None)):
                row = attempts.draft_of(files.object_in(attempt), {}, seen, judged_apart=True).attempt
                _assert_storable(row.output, row.item.title, *(each.output for each in row.actions))
                json.dumps([each.args for each in row.actions], allow_nan=False)


def agent_logs(data):
    import_formats(data)


def gemma_logs(data):
    path = _saved(data)
    assert sum(run.heading.records for run in logs.read_runs(path)) == len(list(files.records(path)))


def capture_readers(data):
    for conversation in reading.read_stream(io.BytesIO(data), "chat", largest=10**6).conversations:
        _assert_storable(conversation.title, *(line.text + line.speaker for line in conversation.lines))
        assert all(each.line in conversation.lines for each in rules.extract(conversation.lines))


def shell_steps(data):
    script = _stored(data)
    for step in steps.steps_of(Action(command=script, ok=ok, output=script) for ok in (None, False)):
        assert step.text.removesuffix(" &") in script
        assert all(0 <= each.start <= each.end <= len(script) for each in step.operation.values)
    suite.suite_run(script, "pytest", succeeded=True, output=script)


def error_signatures(data):
    output = _stored(data)
    for line in error_lines.error_lines(output):
        assert line in output
        error_lines.is_plain_no(error_lines.gist(line))
        error_lines.shows(line, output)
    signatures.signature(signatures.error_in(output))
    suite.complaint(output)


def fact_wording(data):
    entry = intake.statement({"text": _text(data)})
    _assert_storable(entry.text, entry.normalized)
    intake.noise(entry)


def fact_rows(data):
    for record in map(files.object_in, files.rows(_saved(data))):
        given = tables.fields_of(spellings.fields(record), tables.columns_for({}))
        _assert_storable(intake.statement(given).text)


def dates(data):
    with contextlib.suppress(InvalidInputError):
        spellings.number(_text(data), "number")
    found = spellings.moment(_text(data), "at")
    assert found is None or not found.utcoffset()


def masking(data):
    """A server or a replay cleans again what the client cleaned, and the fingerprint must not change."""
    once = mask(_stored(data))
    assert mask(once) == once
    once = inputs.output(_text(data))
    assert inputs.output(once) == once


def hook_events(data):
    event = events.read_event(_saved(data), "/")
    _assert_storable(event.prompt, event.output, event.command or "", event.name, event.edited_path)


def urls(data):
    for parse in (PostgresAddress.parse, Neo4jAddress.parse, origin_of, skill_name, lambda x: Wire(x, "t")):
        with contextlib.suppress(InvalidInputError):
            str(parse(_text(data).replace("\0", "")))  # No setting or argument can hold a NUL.


TARGETS = {
    target.parse.__name__: target
    for target in (
        Target(file_readers, samples.FILES),
        Target(import_formats, samples.ATTEMPTS),
        Target(agent_logs, samples.AGENT_LOGS),
        Target(gemma_logs, [samples.GEMMA_LOG]),
        Target(capture_readers, [*samples.CONVERSATIONS, *samples.CHATS]),
        Target(shell_steps, samples.SCRIPTS),
        Target(error_signatures, samples.OUTPUTS),
        Target(fact_wording, samples.STATEMENTS),
        Target(fact_rows, samples.FACTS),
        Target(dates, samples.DATES),
        Target(masking, samples.SECRETS),
        Target(hook_events, samples.HOOK_EVENTS),
        Target(urls, samples.URLS),
    )
}
