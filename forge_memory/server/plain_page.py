"""The pages that need no script and no database: signing in, and errors."""

from html import escape

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>
  body {{ font: 1rem/1.5 system-ui, sans-serif; max-width: 26rem; margin: 15vh auto; padding: 0 1rem }}
  p {{ overflow-wrap: anywhere }}
  input, button {{ font: inherit; box-sizing: border-box; width: 100%; padding: .5rem; margin: .25rem 0 }}
</style>
<main>
  <h1>Forge Memory</h1>
  <p role="alert"><strong>{notice}</strong></p>
  {markup}
</main>
</html>
"""


def plain_page(title: str, notice: str, markup: str) -> str:
    return _PAGE.format(title=escape(title), notice=escape(notice), markup=markup)
