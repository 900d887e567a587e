"""The six MCP tools, and their two transports. Internal."""

__all__: list[str] = []
