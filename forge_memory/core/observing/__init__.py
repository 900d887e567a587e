"""Metrics, spans and logs. Internal."""
