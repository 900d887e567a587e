"""Who is calling, and what their role allows."""

from dataclasses import dataclass

from forge_memory.core.errors import AccessError
from forge_memory.core.names import ROLES, Role, skill_name


class NotSignedInError(AccessError):
    """No usable token or session came with the request."""


@dataclass(frozen=True, kw_only=True)
class Principal:
    id: str
    """The token's id, which is no secret."""
    name: str
    role: Role
    skills: tuple[str, ...] | None
    """None is every skill."""
    user: str | None
    """With a user, it reaches what is shared and what is that user's. With none, it acts for any user."""
    csrf_token: str | None = None
    """For a browser's session: what each write must send, as `X-CSRF-Token` or the field `csrf_token`."""

    def has_role(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    @property
    def sees_deciders(self) -> bool:
        """Who taught or reverted is known only to those who may do so themselves."""
        return self.has_role("reviewer") and self.user is None

    def reaches(self, skill: str) -> bool:
        return self.skills is None or skill in self.skills

    def require_skill(self, skill: str) -> str:
        """Returns its name as it is stored."""
        if not self.reaches(name := skill_name(skill)):
            raise AccessError(f"This token does not reach the skill {name!r}. Ask for one that does.")
        return name

    def require(self, role: Role, action: str) -> None:
        if not self.has_role(role):
            raise AccessError(f"A token with the role {self.role} may not {action}. That takes {role}.")

    def require_all_users(self, action: str) -> None:
        if self.user is not None:
            raise AccessError(f"A token that is bound to a user may not {action}: that affects other users.")

    def acting_for(self, user: str | None) -> str | None:
        """The user that a call is about. A bound token's own, whether it names that user or none."""
        if self.user is not None and user not in (None, self.user):
            raise AccessError(f"This token is bound to the user {self.user!r}, and reaches no other.")
        return self.user or user
