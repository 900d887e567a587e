"""What the listings return, and how each reads in words."""
