"""What `learn` and the rest cost, on copies of real logs with their names varied."""
