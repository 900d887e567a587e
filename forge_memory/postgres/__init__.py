"""Internal: all the SQL."""
