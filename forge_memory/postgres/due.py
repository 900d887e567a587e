"""Whether a skill has evidence that a dream should take in now."""

from forge_memory.postgres.database import Database


def evidence_of_ended_runs(database: Database) -> str | None:
    """A name for what is pending from runs that have ended, late verdicts included. None if nothing is."""
    (row,) = database.read(
        """SELECT (SELECT instance FROM skill), max(p.seq) AS newest, count(*) AS waiting
           FROM pending p JOIN attempts a ON a.id = p.attempt_id JOIN runs r ON r.id = a.run_id
           WHERE r.ended_at IS NOT NULL""",
        all_users=True,
    )
    return f"{row.instance} {row.newest} {row.waiting}" if row.waiting else None
