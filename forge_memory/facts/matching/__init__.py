"""Finding the fact that a statement without a key is about."""
