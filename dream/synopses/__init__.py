"""Synopses: a widely shared lesson is derived from the rows of a few items, and totals for the rest."""
