"""The REST routes, version 1. Internal."""
