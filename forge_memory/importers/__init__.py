"""Attempts, verdicts and facts from other programs' files."""
