"""What a person does on the page, again and again."""

from playwright.sync_api import expect


def answer(page, button, **fields):
    dialog = page.get_by_role("dialog")
    for name, value in fields.items():
        dialog.locator(f"[name={name}]").fill(value)
    dialog.get_by_role("button", name=button).click()


def told(page, words):
    expect(page.locator("#notices")).to_contain_text(words)
