"""What every layer needs: errors, records, settings, and the cleaning of input. It reaches no server."""
