"""Internal: the SQL for facts. The skill's own facts have the user ''."""
