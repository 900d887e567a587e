"""Internal: all the SQL."""

__all__: list[str] = []
