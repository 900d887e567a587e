"""Fitting one task's steps to another, without inventing anything."""
