"""Commands that run dreams on a Prefect server."""

import click

COMMANDS: tuple[click.Command, ...] = ()
