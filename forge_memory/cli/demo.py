"""demo."""

from typing import TYPE_CHECKING

import click

from forge_memory.cli.options import json_option
from forge_memory.cli.output import print_json, print_text

if TYPE_CHECKING:
    from forge_memory import Explanation, Memory


@click.command()
@click.option(
    "--skill", default="demo", show_default=True, help="The skill; numbered if it is already in use."
)
@json_option
def demo(skill: str, as_json: bool) -> None:
    """Watch a scripted agent learn, with real commands in a temporary folder."""
    from forge_memory.demo import story
    from forge_memory.demo.target import TASKS

    memory = story.unused_memory(skill)
    lessons: set[str] = set()
    if as_json:
        scores = list(story.play(memory, lessons))
        recovered, superseded = story.highlights(memory, lessons)
        print_json({"skill": memory.skill, "runs": scores, "recovered": recovered, "superseded": superseded})
        return
    for score in story.play(memory, lessons):
        if score.run == 1:
            print_text(
                f"A scripted agent gets {story.ATTEMPTS} tries at each of {len(TASKS)} configuration tasks."
            )
            print_text("Its commands run in a temporary folder, and a checker looks at the result.\n")
            print_text("Run  Passed without memory  Passed with memory")
        if score.run == story.UPGRADE_BEFORE_RUN:
            print_text("     (the target changes, unannounced: it now ignores its main config files)")
        print_text(f"{score.run:>3}  {score.without_memory:>21.0%}  {score.with_memory:>18.0%}")
    _tell(memory, *story.highlights(memory, lessons))


def _tell(memory: "Memory", recovered: "Explanation | None", superseded: "Explanation | None") -> None:
    from forge_memory.demo.story import dropped_steps

    lines = []
    if recovered:
        lines += [f"\nA step that was recovered ({recovered.id})", f"  The agent wrote: {recovered.text}"]
        lines += [
            f"  The passes also ran, and a failure did not: {step}" for step in dropped_steps(recovered)
        ]
    if superseded:
        replacement = superseded.replaced_by[0]
        lines += [f"\nA lesson that was superseded ({superseded.id})", f"  Old: {superseded.text}"]
        lines += [f"  New: {memory.why(replacement.new).text}", f"  Why: {replacement.reason}"]
    commands = [
        'recall "Lower the log level of api to warnings"',
        'search "log level"',
        *(f"why {each.id}" for each in (superseded, recovered) if each),
        "dreams list",
        "cypher 'MATCH (l:Lesson {group_id: $skill}) RETURN l.state, l.text'",
    ]
    lines += [
        "\nExplore the result:",
        *(f"  forge-memory {each} --skill {memory.skill}" for each in commands),
    ]
    print_text("\n".join([*lines, f"Remove it with: forge-memory skill drop {memory.skill}"]))
