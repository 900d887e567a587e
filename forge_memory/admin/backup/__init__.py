"""Internal: backups, their rotation, restores, and the list of erasures that outlives them."""

__all__: list[str] = []
