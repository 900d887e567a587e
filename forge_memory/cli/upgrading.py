"""Commands that bring skills to this version's format and embedder."""

import click

COMMANDS: tuple[click.Command, ...] = ()
