"""What attempts teach, and how that is gathered into lessons."""
