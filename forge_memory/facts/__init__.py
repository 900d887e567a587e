"""Internal: facts. Reach them through `Memory.facts`."""

__all__: list[str] = []
