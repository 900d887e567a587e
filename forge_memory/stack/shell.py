"""Neo4j's own Cypher shell."""

from forge_memory.core.private_files import explaining_os_errors
from forge_memory.core.settings import Settings
from forge_memory.stack.addresses import Neo4jAddress
from forge_memory.stack.java import SHORT_RUN_OPTION, Neo4jProgram

PROGRAM = Neo4jProgram(
    name="cypher-shell", description="Neo4j's Cypher shell with Maven (GPL-3.0, 43 MB, once)"
)


def cypher_shell(settings: Settings, url: str) -> tuple[list[str], dict[str, str]]:
    """The command that opens the shell on that URL, and the variables to add to its environment."""
    address = Neo4jAddress.parse(url)
    with explaining_os_errors(settings.home):
        java = PROGRAM.java_command(settings.home.resolve())
    # In the environment, so that `ps` does not show the password.
    credentials = {"NEO4J_USERNAME": address.user, "NEO4J_PASSWORD": address.password}
    command = [*java, SHORT_RUN_OPTION, "org.neo4j.shell.Main", "--address", str(address)]
    return command, credentials if address.user else {}
