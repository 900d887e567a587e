"""The `forge-memory` command."""
