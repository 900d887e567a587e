"""gemma-forge's SQLite files and JSONL logs."""
