"""How many secrets are masked, how much else is, and what it costs."""
