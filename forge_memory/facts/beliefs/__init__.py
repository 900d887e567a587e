"""What follows from a log of statements: which are believed, how much, and until when."""
