"""Internal: the SQL for facts. The skill's own facts have the user ''."""

__all__: list[str] = []
