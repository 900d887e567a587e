"""The REST routes, version 1. Internal."""

__all__: list[str] = []
