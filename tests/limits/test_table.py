"""docs/reference/limits.md says what the code does."""

import re
from pathlib import Path

from dream.actions import shell
from forge_memory.capture import capturing, lines, reading
from forge_memory.core import inputs, kinds, masking, names
from forge_memory.core.reading import json_layouts, tables
from forge_memory.core.reading.lines import LONGEST_RECORD, LONGEST_SKIPPED
from forge_memory.core.reading.unpacking import EXPANSION_CHECKED_FROM, MOST_EXPANSION
from forge_memory.engine.analyst.model import MOST_CALLS
from forge_memory.engine.listings import failures
from forge_memory.engine.requests import analyst, listings
from forge_memory.facts import intake
from forge_memory.hooks import entry, sessions, worker
from forge_memory.importers import importing
from forge_memory.importers.facts import importing as fact_files
from forge_memory.importers.formats import opentelemetry, requests
from forge_memory.postgres import history
from forge_memory.server import capture_routes, guard
from forge_memory.server.config import ServerConfig
from forge_memory.spool import files as spool
from forge_memory.stack import bundle_file
from forge_memory.stack.models import chat
from tests.stack.test_postgres_server import LONGEST_HOME

PAGE = (Path(__file__).parents[2] / "docs/reference/limits.md").read_text()
LIMITS = {
    "A skill's name": names.LONGEST_NAME,
    "An id, user, target or tag": inputs.LONGEST_ID,
    "A category": inputs.LONGEST_ID,
    "A title, a fact's value, a value in an environment": inputs.LONGEST_TITLE,
    "A query, an error": kinds.LONGEST_QUERY,
    "A question": analyst.LONGEST_QUESTION,
    "Calls that an LLM makes for a question": MOST_CALLS,
    "A page of a listing": listings.LARGEST_PAGE,
    "Errors that `failures` ranks": failures.MOST_RANKED,
    "Attempts that `failures` reads before their dream": failures.MOST_PENDING,
    "One action's output": inputs.LONGEST_STEP_OUTPUT,
    "Output, a description, a reflection, a fact, a lesson": inputs.LONGEST_TEXT,
    "A command, or a text in a tool's arguments": inputs.LONGEST_ACTION,
    "Pipe signs in a command": shell.MOST_PIPES,
    "Actions in an attempt": inputs.MOST_ACTIONS,
    "Text in an attempt's actions": inputs.MOST_CHARACTERS,
    "Commands and arguments that an attempt teaches": history.MOST_LEARNED,
    "Values in an attempt's actions": inputs.MOST_VALUES,
    "Nesting of a tool's arguments": inputs.DEEPEST_NESTING,
    "A whole number": inputs.MOST_DIGITS,
    "Facts in an environment, labels on a run": inputs.MOST_KEYS,
    "Patterns in the [file of secrets](../how-to/mask-secrets.md#masking-more)": masking.MOST_PATTERNS,
    "A [spool](../operate/outages.md)": spool.LARGEST_SPOOL // 2**30,
    "A batch": intake.LARGEST_BATCH,
    "Tags, or entities, of a fact": intake.MOST_LABELS,
    "An imported file": fact_files.MOST_ROWS,
    "A value, as JSON": inputs.LONGEST_TEXT,
    "A namespace and key, as stored": inputs.LONGEST_ID,
    "A JSON record": LONGEST_RECORD,
    "Objects and arrays in a record": json_layouts.MOST_CONTAINERS,
    "Nesting of a record": json_layouts.DEEPEST_RECORD,
    "Messages in an imported list of them": importing._MOST_MESSAGES,
    "A CSV row": tables.LONGEST_ROW,
    "A line with no end": LONGEST_SKIPPED,
    "One request of a session": requests.MOST_STEPS,
    "OpenTelemetry traces whose spans are mixed": opentelemetry.MOST_OPEN_TRACES,
    f"Unpacking gzip, bzip2, xz or zstd past {EXPANSION_CHECKED_FROM // 10**6} MB": MOST_EXPANSION,
    "Plain text": reading.LARGEST_PLAIN_TEXT,
    "JSON, unpacked": reading.LARGEST_FILE,
    "The zips inside a zip, together": reading.LARGEST_FILE,
    "An upload, unpacked": capture_routes._MOST_EXPANSION,
    "Lines in a conversation": lines.MOST_LINES,
    "Lines in a file": reading.LARGEST_FILE // reading.BYTES_FOR_A_LINE,
    "Records that cannot be read": reading.MOST_UNREAD,
    "Passages sent to a provider": capturing.MOST_PASSAGES,
    "A provider's answer": chat._LARGEST_ANSWER,
    "An event": entry._LARGEST_EVENT,
    "Events that wait for the worker": entry.MOST_WAITING_EVENTS,
    "Steps from red to green": sessions._MOST_ACTIONS,
    "One step's output": sessions._LONGEST_STEP_OUTPUT,
    "What is added to the context": worker._LONGEST_CONTEXT,
    "The home folder's path": LONGEST_HOME,
    "Its manifest": bundle_file._LARGEST_MANIFEST // 2**20,
    "Its content, unpacked": bundle_file._LARGEST_CONTENT // 2**30,
    "A request": ServerConfig.max_body_mb,
    "A request with no token": guard._LARGEST_ANONYMOUS_BODY,
    "Requests of a token": ServerConfig.requests_per_minute,
    "Requests of an address with no token": ServerConfig.anonymous_requests_per_minute,
}


def test_the_table_has_the_code_s_numbers():
    rows = re.findall(r"^\| \w+ \| (.+?) \| ([\d,]+)", PAGE, re.MULTILINE)
    assert {what: int(limit.replace(",", "")) for what, limit in rows} == LIMITS
    upload = ServerConfig.max_body_mb * 10**6 * capture_routes._MOST_EXPANSION // reading.BYTES_FOR_A_LINE
    assert f"for an upload, {upload:,}" in PAGE
