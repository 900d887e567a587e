"""metrics."""

import click

from forge_memory.cli.options import json_option, skill_names
from forge_memory.cli.output import print_json
from forge_memory.core.errors import NotFoundError
from forge_memory.core.settings import Settings


@click.command()
@click.option("--skill", "skills", multiple=True, help="May be repeated. Without it, every skill.")
@json_option
def metrics(skills: tuple[str, ...], as_json: bool) -> None:
    """Print sizes, pending evidence and graph lag, as Prometheus reads them."""
    from forge_memory.admin.metrics import as_text, stored_metrics
    from forge_memory.core.names import skill_name

    settings, names = Settings.from_environment(), [skill_name(skill) for skill in skills]
    if names and (unknown := sorted(set(names).difference(skill_names()))):
        raise NotFoundError(f"There is no skill {unknown[0]!r}. `forge-memory skill list` shows them.")
    families = stored_metrics(settings, names or None)
    if as_json:
        samples = (sample for family in families for sample in family.samples)
        print_json(
            [{"name": sample.name, "labels": sample.labels, "value": sample.value} for sample in samples]
        )
    else:
        click.echo(as_text(families), nl=False)
