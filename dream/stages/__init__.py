"""The stages of a dream. Each takes the batch, changes its lessons, and returns counts."""
