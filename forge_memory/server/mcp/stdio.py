"""MCP over stdio, for one skill and user that whoever starts the process names."""

import functools
import threading

from forge_memory.core import inputs
from forge_memory.core.names import skill_name
from forge_memory.core.settings import Settings
from forge_memory.engine.opening import open_skill
from forge_memory.server.dreamer import Dreamer
from forge_memory.server.mcp.tools import Call, mcp_server
from forge_memory.server.principal import Principal
from forge_memory.server.scope import ScopedMemory


def serve_stdio(skill: str, user: str | None, *, gate: bool) -> None:
    name, owner = skill_name(skill), inputs.optional_identifier(user, "user")
    principal = Principal(id="stdio", name="mcp", role="agent", skills=(name,), user=owner)
    opening = threading.Lock()

    # Opened by the first call: setting the local stack up takes longer than a client waits for a handshake.
    @functools.cache
    def opened() -> ScopedMemory:
        opened = open_skill(name, Settings.from_environment(), for_runs=True)
        return ScopedMemory(opened, principal, Dreamer())

    def memory_of(_: Call) -> ScopedMemory:
        with opening:
            return opened()

    mcp_server(memory_of, gate=gate).run("stdio")
