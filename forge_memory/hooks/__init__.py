"""Internal: Claude Code hooks. Reach them through `forge-memory hooks`."""
