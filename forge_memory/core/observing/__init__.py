"""Metrics, spans and logs. Internal."""

__all__: list[str] = []
