"""What `Memory(on_outage="continue")` does while its store cannot be reached. Internal."""

__all__: list[str] = []
