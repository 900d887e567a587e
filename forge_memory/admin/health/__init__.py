"""Internal: verify, repair and doctor."""

__all__: list[str] = []
