"""A live model does unseen tasks with each of several memories, and a real verifier judges it."""
