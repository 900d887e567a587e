"""Commands for the writes that wait out an outage."""

import click

COMMANDS: tuple[click.Command, ...] = ()
