"""The extension as it ships, in Chromium, between local pages and a real server."""

import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from tests.server.conftest import server  # noqa: F401

EXTENSION = Path(__file__).resolve().parents[2] / "extension"
PAGES = {
    "chatgpt": """<nav>I live in the sidebar.</nav>
        <div data-message-author-role="user" style="white-space: pre-wrap">Hello\nI live in <b>Oslo</b>.</div>
        <div data-message-author-role="assistant"><p>I live in a data centre.</p></div>
        <div data-message-author-role="user"><p id="chosen">We decided to use
            &lt;img src=x&gt; tags.</p><pre>I work at Code Inc.</pre><p hidden>I own a secret.</p></div>""",
    "claude": """<div data-testid="user-message"><p>I work at Acme.</p></div>
        <div class="font-claude-response"><p>I work at Anthropic.</p></div>""",
    "notes": '<p>I own a boat.</p><p id="chosen">My dog is called Rex.</p>',
}


class Pages(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class Browser:
    def __init__(self, context, site):
        self.context, self._site = context, site
        self._devtools = context.browser.new_browser_cdp_session()
        self.id = self._devtools.send("Extensions.loadUnpacked", {"path": str(EXTENSION)})["id"]

    def configure(self, url, token):
        page = self.context.new_page()
        page.goto(f"chrome-extension://{self.id}/options.html")
        page.get_by_label("Server").fill(url)
        page.get_by_label("Token", exact=True).fill(token)
        page.get_by_role("button").click()
        return page.get_by_role("status")

    def open(self, name):
        page = self.context.new_page()
        page.goto(f"{self._site}/{name}.html")
        return page

    def click(self, page):
        """The toolbar button, which is what grants `activeTab`."""
        page.bring_to_front()
        tabs = self._devtools.send("Target.getTargets", {"filter": [{"type": "tab"}]})["targetInfos"]
        (tab,) = (each for each in tabs if each["url"] == page.url)
        self._devtools.send("Extensions.triggerAction", {"id": self.id, "targetId": tab["targetId"]})
        return page.get_by_role("status")

    def network_service(self):
        processes = self._devtools.send("SystemInfo.getProcessInfo")["processInfo"]
        (found,) = (each for each in processes if "NetworkService" in each["type"])
        return psutil.Process(found["id"])


@pytest.fixture
def chromium(playwright, chromium_options, tmp_path):
    for name, body in PAGES.items():
        (tmp_path / f"{name}.html").write_text(f"<!doctype html><title>{name}</title>{body}")
    options = chromium_options | {"args": [*chromium_options["args"], "--enable-unsafe-extension-debugging"]}
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), partial(Pages, directory=tmp_path)) as site,
        playwright.chromium.launch_persistent_context(
            tmp_path / "profile", ignore_default_args=["--disable-extensions"], **options
        ) as context,
    ):
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        yield Browser(context, f"http://127.0.0.1:{site.server_port}")
        site.shutdown()


def says(status, text):
    expect(status).to_contain_text(text, timeout=60_000)


def select(page):
    page.evaluate("getSelection().selectAllChildren(document.getElementById('chosen'))")


def test_it_asks_for_no_access_to_any_site():
    manifest = json.loads((EXTENSION / "manifest.json").read_bytes())
    assert manifest["permissions"] == ["activeTab", "scripting", "storage"]
    assert not {"host_permissions", "content_scripts", "externally_connectable"} & manifest.keys()


def test_a_click_sends_the_selection_or_the_chat_and_nothing_else_does(chromium, server, memory):  # noqa: F811
    def inbox():
        return [fact.text for fact in memory.inbox(user="ana")]

    says(
        chromium.configure(server.url, server.token(user="ana")),
        f"Saved. Captures go to the skill {server.skill}",
    )
    chat, other_chat, notes = map(chromium.open, PAGES)
    says(chromium.click(notes), "Nothing was sent")
    select(notes)
    select(chat)
    assert inbox() == []

    says(chromium.click(notes), "1 proposed")
    says(chromium.click(chat), "1 proposed")
    assert inbox() == ["My dog is called Rex.", "We decided to use <img src=x> tags."]
    says(chromium.click(chat), "Nothing new")
    chat.evaluate("getSelection().removeAllRanges()")
    says(chromium.click(chat), "1 proposed")
    says(chromium.click(other_chat), "1 proposed")
    assert inbox()[2:] == ["I live in Oslo.", "I work at Acme."]
    assert memory.inbox()[-1].session == "claude (127.0.0.1)"


def test_a_click_waits_for_its_grant_to_reach_the_page(chromium, server):  # noqa: F811
    """Chromium tells the page of `activeTab` only once its network service has answered."""
    says(chromium.configure(server.url, server.token(user="ana")), "Saved.")
    chat, service = chromium.open("claude"), chromium.network_service()
    service.suspend()
    try:
        status = chromium.click(chat)
        chat.wait_for_timeout(500)
    finally:
        service.resume()
    says(status, "1 proposed")


def test_it_says_what_is_wrong(chromium, server, memory, closed_port):  # noqa: F811
    chat = chromium.open("claude")
    with chromium.context.expect_page() as opened:
        chromium.click(chat)
    opened.value.wait_for_url("**/options.html")
    says(chromium.configure(f"http://127.0.0.1:{closed_port}", "x"), "did not answer")
    says(chromium.configure(f"ftp://127.0.0.1:{closed_port}", "x"), "needs https")
    says(chromium.configure(server.url, "wrong"), "Not saved")
    says(chromium.configure(server.url, server.token()), "Saved.")
    server.service.tokens.revoke(server.minted[-1])
    says(chromium.click(chat), "revoked")
    assert memory.inbox() == []
