"""Internal: choose what to serve, and fit it into a packet."""

__all__: list[str] = []
