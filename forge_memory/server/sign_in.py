"""A browser's session: begun by a link or a token, and kept in a cookie."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from forge_memory.server.access import Caller, TheService
from forge_memory.server.guard import SESSION_COOKIE
from forge_memory.server.service import Service
from forge_memory.server.tokens import SESSION_LIFETIME

router = APIRouter(include_in_schema=False)

_FORM = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
<title>Sign in to Forge Memory</title>
<style>
  body { font: 1rem/1.5 system-ui, sans-serif; max-width: 26rem; margin: 15vh auto; padding: 0 1rem }
  input, button { font: inherit; box-sizing: border-box; width: 100%; padding: .5rem; margin: .25rem 0 }
</style>
<main>
  <h1>Forge Memory</h1>
  <p role="alert"><strong>NOTICE</strong></p>
  <form method="post" action="/sign-in">
    <label>Token <input name="token" type="password" autocomplete="off" required autofocus></label>
    <button>Sign in</button>
  </form>
  <p>Or run <code>forge-memory token link</code> on the server, and open the link that it prints.</p>
</main>
</html>
"""


@router.get("/sign-in")
def sign_in_by_link(request: Request, service: TheService, code: str | None = None) -> Response:
    if code is None:
        return _form("", 200)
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
    return HTMLResponse(_FORM.replace("NOTICE", notice), status)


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
