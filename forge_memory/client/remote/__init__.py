"""The client over REST, which `Memory(url=...)` returns. Internal."""

__all__: list[str] = []
