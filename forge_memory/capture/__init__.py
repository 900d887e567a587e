"""Internal: propose facts and decisions from a transcript."""

__all__: list[str] = []
