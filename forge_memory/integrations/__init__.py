"""Adapters for agent frameworks. Import `langgraph` or `pydantic_ai` from here; each needs its extra."""
