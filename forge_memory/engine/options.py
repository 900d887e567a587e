"""See and set a skill's options."""

from collections.abc import Mapping

from forge_memory.core.records import SkillOptions
from forge_memory.core.retention import Days
from forge_memory.engine.retention import droppable
from forge_memory.engine.transaction import dream_transaction
from forge_memory.postgres import options
from forge_memory.postgres.context import Skill


def skill_options(
    skill: Skill, notes: bool | None, periods: Mapping[options.Period, Days | None], *, dry_run: bool
) -> SkillOptions:
    if notes is not None and not dry_run:
        with dream_transaction(skill) as this:
            options.set_notes(this.connection, notes)
    with skill.database.transaction(all_users=True) as connection:
        for name, days in periods.items():
            if days is not None and not dry_run:
                options.store(connection, name, days)
        packet_days, output_days = (periods[e] or options.days(connection, e) for e in options.PERIODS)
        return SkillOptions(
            notes=options.keeps_notes(connection) if notes is None else notes,
            keep_packets_days=packet_days,
            keep_outputs_days=output_days,
            would_drop=droppable(connection, packet_days, output_days) if dry_run else None,
        )
