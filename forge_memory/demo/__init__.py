"""Internal: the demo, which uses only the public interface."""

__all__: list[str] = []
