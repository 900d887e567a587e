from forge_memory._settings import Settings
from forge_memory.outage.spool import spools_under


def spool_of(skill):
    [spool] = [each for each in spools_under(Settings.from_environment().home, skill) if any(each.counts())]
    return spool


def left(skill):
    """How many writes wait, and how many were refused."""
    counts = [each.counts() for each in spools_under(Settings.from_environment().home, skill)]
    return sum(waiting for waiting, _ in counts), sum(refused for _, refused in counts)


def rows(memory, query):
    return [tuple(row) for row in memory._skill.database.read(query, all_users=True)]
