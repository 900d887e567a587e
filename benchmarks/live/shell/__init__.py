"""Chores of several steps in a made-up project, with the model's own earlier attempts in memory."""
