"""Programs and subcommands that a machine can lose."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random

from benchmarks.learning.catalogue import Family
from benchmarks.learning.shell import Command


@dataclass(frozen=True)
class Removal:
    # A program, or a program and a subcommand.
    tool: str
    # Installed in its place, and takes the same arguments. Without one, another approach passes instead.
    successor: str | None = None
    # What a program says of a subcommand that it has lost. For a lost program the shell speaks.
    error: str | None = None


REMOVALS = (
    Removal("dnf", successor="dnf5"),
    Removal("sed", successor="gsed"),
    Removal("firewall-cmd", successor="firewall-offline-cmd"),
    Removal("iptables", successor="iptables-nft"),
    Removal("openssl", successor="openssl3"),
    Removal("usermod", successor="lusermod"),
    Removal("chmod", successor="gchmod"),
    Removal("auditctl"),
    Removal("authselect"),
    Removal("grubby"),
    Removal("restorecon"),
    Removal("rpm"),
    Removal("setsebool"),
    Removal("sysctl"),
    Removal("update-crypto-policies"),
    Removal("systemctl enable", error="Unknown command verb 'enable'."),
    Removal("systemctl mask", error="Unknown command verb 'mask'."),
    Removal("semanage fcontext", error="semanage: error: argument subcommand: invalid choice: 'fcontext'"),
)
SUCCESSORS = {removal.tool: removal.successor for removal in REMOVALS if removal.successor}
# Both ways: a machine that still has the old program lacks the new one.
COUNTERPARTS = SUCCESSORS | {successor: tool for tool, successor in SUCCESSORS.items()}


def draw_removals(
    fixes: Mapping[Family, Sequence[Command]], share: float, random: Random
) -> Iterator[Removal]:
    """Removals that break the right fixes of that share of the families, first those that break several."""
    relying = {
        removal: {family for family, own in fixes.items() if any(fix.uses(removal.tool) for fix in own)}
        for removal in random.sample(REMOVALS, len(REMOVALS))
    }
    broken: set[Family] = set()
    for removal in sorted(relying, key=lambda removal: len(relying[removal]) < 2):
        if relying[removal] and len(broken) < round(len(fixes) * share):
            broken |= relying[removal]
            yield removal
