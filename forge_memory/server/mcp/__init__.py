"""The six MCP tools, and their two transports. Internal."""
