"""The server: REST, MCP and the page, over one access layer. Internal."""

__all__: list[str] = []
