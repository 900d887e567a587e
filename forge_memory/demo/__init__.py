"""Internal: the demo, which uses only the public interface."""
