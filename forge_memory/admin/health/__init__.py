"""Internal: verify, repair and doctor."""
