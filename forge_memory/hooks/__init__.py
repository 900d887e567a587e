"""Internal: Claude Code hooks. Reach them through `forge-memory hooks`."""

__all__: list[str] = []
