"""Steps that every task of a category needs around its fix, whatever its family."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from benchmarks.learning.catalogue import Family


@dataclass(frozen=True)
class Routine:
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


# What a site might ask for in each category. The seed decides whether this one does, and which half.
ROUTINES = {
    "software": Routine(("snapper create --type single --description change",), ("fapolicyd-cli --update",)),
    "services": Routine(("monit unmonitor all",), ("monit monitor all",)),
    "kernel": Routine(("mount -o remount,rw /boot",), ("kdumpctl rebuild",)),
    "audit": Routine(("chattr -R -i /etc/audit",), ("service auditd restart",)),
    "filesystem": Routine(("mount -o remount,rw /",), ("tripwire --update --accept-all",)),
    "accounts": Routine(("puppet agent --disable",), ("sss_cache -E",)),
    "network": Routine(("pcs node standby",), ("pcs node unstandby",)),
    "selinux": Routine(("setenforce 0",), ("setenforce 1",)),
    "crypto": Routine(("vault login -method=cert",), ("etckeeper commit 'update crypto settings'",)),
}


def draw_routines(families: Sequence[Family], share: float, random: Random) -> dict[str, Routine]:
    """By category. Those with several families come first: one family alone shares nothing."""
    sizes = Counter(family.category for family in families)
    categories = sorted(random.sample(list(sizes), len(sizes)), key=lambda category: sizes[category] < 2)
    drawn = {}
    for category in categories[: round(len(categories) * share)]:
        whole = ROUTINES[category]
        drawn[category] = random.choice([whole, Routine(before=whole.before), Routine(after=whole.after)])
    return drawn
