"""Internal: backups, their rotation, restores, and the list of erasures that outlives them."""
