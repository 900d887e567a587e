"""Commands that back up and restore."""

import click

COMMANDS: tuple[click.Command, ...] = ()
