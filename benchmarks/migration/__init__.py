"""Time and memory of bringing history in, on generated files."""
