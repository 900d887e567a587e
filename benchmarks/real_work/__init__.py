"""Logs of real agents, replayed in order through Forge Memory and through simple rivals."""
