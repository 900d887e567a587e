from tests.cli.conftest import command
from tests.server.conftest import new_skill, operator

__all__ = ["command", "new_skill", "operator"]
