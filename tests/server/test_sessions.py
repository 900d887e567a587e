"""Signing a browser in and out."""


def test_a_link_signs_in_once(server):
    link, browser = server.link(), server.anonymous()
    entered = browser.get(link)
    assert (entered.status_code, entered.headers["location"]) == (303, "/")
    assert "httponly" in entered.headers["set-cookie"].lower()
    assert server.anonymous().get(link).status_code == 401
