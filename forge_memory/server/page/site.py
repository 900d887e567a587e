"""Serve the page. Its files hold no data, so only the routes behind them need a caller."""

from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles

from forge_memory.server.access import OptionalCaller
from forge_memory.server.page import across, dreams, facts, lessons, overview, runs, trying

_STATIC = Path(__file__).parent / "static"

# With Trusted Types required and no policy allowed, the browser refuses to parse any string as markup.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)


def install(app: FastAPI) -> None:
    app.add_api_route("/", _index, include_in_schema=False)
    app.mount("/page/static", StaticFiles(directory=_STATIC))
    for tab in (overview, lessons, trying, dreams, runs, facts, across):
        app.include_router(tab.router, prefix="/page", include_in_schema=False)


def _index(caller: OptionalCaller) -> Response:
    if caller is None:
        return RedirectResponse("/sign-in", 303)
    return FileResponse(_STATIC / "index.html", headers={"Content-Security-Policy": POLICY})
