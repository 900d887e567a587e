"""Internal: facts. Reach them through `Memory.facts`."""
