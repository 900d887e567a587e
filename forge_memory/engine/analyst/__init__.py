"""The Run Analyst: from a question in words to read-only calls, and an answer made of their rows."""
