"""Commands that check and mend a skill and its servers."""

import click

COMMANDS: tuple[click.Command, ...] = ()
