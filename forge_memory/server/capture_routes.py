"""The route behind the upload box and the browser extension."""

import io
from typing import IO, Annotated

from fastapi import Query, Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from forge_memory.capture import capturing, reading
from forge_memory.capture.records import CaptureReport
from forge_memory.core import inputs
from forge_memory.core.errors import InvalidInputError
from forge_memory.server.access import Scoped, TheService
from forge_memory.server.rest.routing import SKILL, rest_router

_MOST_EXPANSION = 10
_FILE = {"type": "string", "format": "binary"}
_BODY = {
    "required": True,
    "description": "Plain text, a ChatGPT or Claude export (zipped or not), or OpenAI messages.",
    "content": {
        "application/octet-stream": {"schema": _FILE},
        "multipart/form-data": {
            "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
        },
    },
}

router = rest_router(SKILL, "capture")


@router.post("/capture", openapi_extra={"requestBody": _BODY})
async def capture(
    request: Request,
    memory: Scoped,
    service: TheService,
    user: Annotated[str | None, Query(description="Whose facts these are.")] = None,
    name: Annotated[str | None, Query(description="What to call the transcript.")] = None,
    title: Annotated[str | None, Query(description="Only conversations with this in their title.")] = None,
    second_opinion: bool = False,
    rules_only: bool = False,
    dry_run: bool = False,
) -> CaptureReport:
    """Propose facts and decisions from a transcript. The body is the file, or a form with it as `file`."""
    facts = memory.facts(user, gate=service.config.gate)

    def work(stream: IO[bytes], filename: str | None) -> CaptureReport:
        called = " ".join(inputs.text(name or filename, "name", 200).split()) or "upload"
        largest = _MOST_EXPANSION * service.config.max_body_mb * 10**6
        return capturing.capture(
            facts,
            reading.read_stream(stream, called, largest=largest),
            service.settings,
            title=inputs.text(title, "title"),
            second_opinion=second_opinion,
            rules_only=rules_only,
            dry_run=dry_run,
        )

    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        return await run_in_threadpool(work, io.BytesIO(await request.body()), None)
    async with request.form() as form:
        upload = form.get("file")
        if not isinstance(upload, UploadFile):
            raise InvalidInputError('The form has no file named "file". Send the transcript as that.')
        return await run_in_threadpool(work, upload.file, upload.filename)
