"""What a dream costs as history grows."""
