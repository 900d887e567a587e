"""Facts from CSV, JSON lines or an SQLite table."""
