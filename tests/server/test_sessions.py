"""Signing a browser in and out."""

from datetime import timedelta

import pytest

from forge_memory.server import tokens


@pytest.fixture
def browser(shared_server):
    client = shared_server.anonymous()
    client.get(shared_server.link())
    return client


def test_a_link_signs_in_once(shared_server):
    link, browser = shared_server.link("reviewer"), shared_server.anonymous()
    entered = browser.get(link)
    assert (entered.status_code, entered.headers["location"]) == (303, "/")
    assert {"httponly", "samesite=lax"} <= set(entered.headers["set-cookie"].lower().split("; "))
    assert browser.get("/v1/me").json()["role"] == "reviewer"
    assert shared_server.anonymous().get(link).status_code == 401


def test_a_link_expires(shared_server, monkeypatch):
    monkeypatch.setattr(tokens, "LINK_LIFETIME", timedelta(seconds=-1))
    assert shared_server.anonymous().get(shared_server.link()).status_code == 401


def test_a_token_signs_in_through_the_form(shared_server):
    browser = shared_server.anonymous()
    assert 'name="token"' in browser.get("/sign-in").text
    assert browser.post("/sign-in", data={"token": "wrong"}).status_code == 401
    assert browser.post("/sign-in", data={"token": shared_server.token(user="ann")}).status_code == 303
    assert browser.get("/v1/me").json()["user"] == "ann"


def test_one_kind_of_secret_does_not_stand_for_another(shared_server, browser):
    code, session = shared_server.link().partition("=")[2], browser.cookies["forge_memory_session"]
    stranger = shared_server.anonymous()
    for secret in (code, session):
        assert stranger.get("/v1/me", headers={"Authorization": f"Bearer {secret}"}).status_code == 401
    assert stranger.get("/sign-in", params={"code": shared_server.token()}).status_code == 401


def test_a_sessions_write_needs_its_own_csrf_token(shared_server, browser):
    other = shared_server.anonymous()
    other.get(shared_server.link())
    path = f"/v1/skills/{shared_server.skill}/runs"
    own, foreign = (each.get("/v1/me").json()["csrf_token"] for each in (browser, other))
    assert "CSRF" in browser.post(path, json={}).json()["message"]
    assert browser.post(path, json={}, headers={"X-CSRF-Token": foreign}).status_code == 403
    assert browser.post(path, json={}, headers={"X-CSRF-Token": own}).status_code == 200


def test_signing_out_ends_the_session_on_the_server(shared_server, browser):
    copy = shared_server.anonymous(cookies=dict(browser.cookies))
    csrf = browser.get("/v1/me").json()["csrf_token"]
    assert browser.post("/sign-out", data={"csrf_token": csrf}).status_code == 303
    assert copy.get("/v1/me").status_code == 401


def test_revoking_a_token_ends_its_sessions(shared_server, browser):
    shared_server.service.tokens.revoke(browser.get("/v1/me").json()["id"])
    assert browser.get("/v1/me").status_code == 401
