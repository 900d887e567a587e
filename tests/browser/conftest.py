"""A real Chromium, driven by Playwright."""

import os
import shutil

import pytest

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
    with playwright.chromium.launch(**chromium_options) as launched:
        yield launched
