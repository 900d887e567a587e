"""What stops a run with a message, and no traceback."""


class CannotRunError(Exception):
    """The benchmark lacks something, and the message says what."""
