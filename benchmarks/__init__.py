"""Benchmarks. Each is one seeded command: `python -m benchmarks.<name>`."""
