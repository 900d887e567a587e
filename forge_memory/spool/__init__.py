"""The files in which writes wait while their store cannot be reached."""
