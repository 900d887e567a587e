"""Internal: where in a text, a command or a tool's arguments the secrets are."""
