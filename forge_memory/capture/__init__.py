"""Internal: propose facts and decisions from a transcript."""
