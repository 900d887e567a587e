"""The public client, and the backends that carry its requests out."""
