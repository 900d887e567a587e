"""Internal: the reasoning of the dream pass. Plain data in, changes out; no I/O and no clock."""
