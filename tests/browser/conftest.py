"""A real Chromium, driven by Playwright."""

import os
import shutil

import pytest

from tests.capture.conftest import add_provider  # noqa: F401
from tests.server.conftest import new_skill, operator, serve, server, shared_server  # noqa: F401

_NAMES = ("chromium", "chromium-browser")
# Without these, Chromium calls its maker's hosts at every start.
_OFFLINE = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)


@pytest.fixture(scope="session")
def chromium_options():
    """Keywords for Playwright's `launch` and `launch_persistent_context`."""
    path = os.environ.get("FORGE_MEMORY_TEST_CHROMIUM") or next(filter(None, map(shutil.which, _NAMES)), None)
    if path is None:
        advice = (
            "needs Chromium: install it (apt-get install chromium), "
            "or set FORGE_MEMORY_TEST_CHROMIUM to its path"
        )
        (pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip)(advice)
    return {"executable_path": path, "args": list(_OFFLINE), "headless": True}


@pytest.fixture(scope="module")
def playwright(chromium_options):
    """One for each module: it keeps an event loop running, which would break `asyncio.run` in later tests."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="module")
def browser(playwright, chromium_options):
    """Chromium's headless shell if it is there: the same engine, without the cost of windows."""
    shell = not os.environ.get("FORGE_MEMORY_TEST_CHROMIUM") and shutil.which("chromium-headless-shell")
    options = chromium_options | ({"executable_path": shell} if shell else {})
    with playwright.chromium.launch(**options) as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """`visit(server, "lessons")` signs in and opens the page there.

    The test fails if a script raises, the security policy blocks anything, or a request leaves the server.
    """
    from playwright.sync_api import expect

    expect.set_options(timeout=20_000)
    contexts, faults = [], []

    def opened(served, place="overview", *, role="admin", user=None, skills=None, name=None, **options):
        contexts.append(browser.new_context(**{"locale": "en-GB", "timezone_id": "UTC", **options}))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda said: _is_fault(said) and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(f"{served.url}/") or faults.append(sent.url))
        # A redirect keeps the fragment.
        page.goto(f"{served.link(role, user=user, skills=skills, name=name)}#/{served.skill}/{place}")
        return page

    yield opened
    for context in contexts:
        context.close()
    assert faults == []


def _is_fault(said):
    # The browser logs each refused request, and some tests ask for one.
    return said.type == "error" and not said.text.startswith("Failed to load resource")
