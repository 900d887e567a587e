"""A browser's session: begun by a link or a token, and kept in a cookie."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from forge_memory.server.access import Caller, TheService
from forge_memory.server.guard import SESSION_COOKIE
from forge_memory.server.plain_page import plain_page
from forge_memory.server.service import Service
from forge_memory.server.tokens import SESSION_LIFETIME

router = APIRouter(include_in_schema=False)

# With no action, the form posts to this very address, and so keeps the fragment that names a view.
_FORM = """<form method="post">
    <label>Token <input name="token" type="password" autocomplete="off" required autofocus></label>
    <button>Sign in</button>
  </form>
  <p>Or run <code>forge-memory token link</code> on the server, and open the link that it prints.</p>"""


@router.get("/sign-in")
def sign_in_by_link(request: Request, service: TheService, code: str | None = None) -> Response:
    if code is None:
        has_ended = SESSION_COOKIE in request.cookies and request.state.principal is None
        return _form(
            "Your sign-in has ended: it expired, or its token was revoked." if has_ended else "", 200
        )
    session = service.tokens.start_session("link", code)
    if session is None and request.state.principal is not None:
        return RedirectResponse("/", 303)
    return _enter(request, service, session) if session else _form("That link is used or has expired.", 401)


@router.post("/sign-in")
def sign_in_by_token(request: Request, service: TheService, token: Annotated[str, Form()] = "") -> Response:
    session = service.tokens.start_session("bearer", token.strip())
    return _enter(request, service, session) if session else _form("That token is not in force.", 401)


@router.post("/sign-out")
def sign_out(request: Request, service: TheService, _: Caller) -> Response:
    service.tokens.end_session(request.cookies.get(SESSION_COOKIE, ""))
    response = RedirectResponse("/sign-in", 303)
    response.delete_cookie(SESSION_COOKIE)
    return response


def _form(notice: str, status: int) -> Response:
    return HTMLResponse(plain_page("Sign in to Forge Memory", notice, _FORM), status)


def _enter(request: Request, service: Service, session: str) -> Response:
    response = RedirectResponse("/", 303)
    response.set_cookie(
        SESSION_COOKIE,
        session,
        max_age=int(SESSION_LIFETIME.total_seconds()),
        httponly=True,
        samesite="lax",
        secure=request.url.scheme == "https" or (service.config.public_url or "").startswith("https:"),
    )
    return response
