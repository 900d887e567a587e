"""Internal: choose what to serve, and fit it into a packet."""
