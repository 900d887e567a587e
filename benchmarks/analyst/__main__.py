"""python -m benchmarks.analyst: the share of questions that the analyst answers rightly."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import click

from benchmarks.analyst.history import NOW, ZONE, seed
from benchmarks.analyst.scoring import faults, questions_in
from benchmarks.live.model import KEY_VARIABLE
from benchmarks.scratch import scratch_memory
from forge_memory import Endpoint, Memory, Settings
from forge_memory.engine.analyst import model as prompting
from forge_memory.stack.local import neo4j_url


@click.command()
@click.option("--questions", "name", type=click.Choice(["development", "held_out"]), default="held_out")
@click.option(
    "--url", help=f"An OpenAI-compatible endpoint, with any key in {KEY_VARIABLE}. Left out, no LLM."
)
@click.option("--model", default="default", show_default=True)
@click.option("--system-prefix", default="", help="Starts the system prompt, such as /no_think.")
@click.option("--every", default=1, type=click.IntRange(1), help="Ask only every Nth question.")
def main(name: str, url: str | None, model: str, system_prefix: str, every: int) -> None:
    llm = Endpoint(url=url, model=model, key=os.environ.get(KEY_VARIABLE, "unused")) if url else None
    instructions = f"{system_prefix}\n{prompting.INSTRUCTIONS}".strip()
    neo4j_url(Settings.from_environment())  # The analyst searches only a graph that is already set up.
    asked, right, fell_back = Counter[str](), Counter[str](), 0
    with scratch_memory("analyst") as seeded, patch.object(prompting, "INSTRUCTIONS", instructions):
        seed(seeded)
        runs = seeded.runs().runs
        memory = Memory(seeded.skill, settings=replace(Settings.from_environment(), llm=llm))
        for question in questions_in(Path(__file__).with_name(f"{name}.toml"), seeded)[::every]:
            answer = memory.ask(question["text"], timezone=ZONE, at=NOW)
            wrong = faults(question, answer, runs)
            # The nearest call's answer is no credit to the model.
            if llm and answer.model is None:
                fell_back, wrong = fell_back + 1, answer.notices
            call = question["call"] if isinstance(question["call"], str) else question["call"][0]
            asked[call] += 1
            right[call] += not wrong
            if wrong:
                click.echo(f"Wrong: {question['text']} ({'; '.join(wrong)})", err=True)
    if not asked:
        raise click.ClickException(f"{name}.toml has no questions.")
    click.echo("| Call | Right | Asked |\n|---|---|---|")
    for call in sorted(asked):
        click.echo(f"| {call} | {right[call]} | {asked[call]} |")
    click.echo(f"| All | {right.total()} ({right.total() / asked.total():.0%}) | {asked.total()} |")
    if llm:
        click.echo(f"\nThe model failed on {fell_back}, which count as wrong.")


if __name__ == "__main__":
    main()
