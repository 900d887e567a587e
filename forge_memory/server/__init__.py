"""The server: REST, MCP and the page, over one access layer. Internal."""
