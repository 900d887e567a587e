"""The SQL that counts and pages for the listings. Row-level security decides what a reader counts."""
