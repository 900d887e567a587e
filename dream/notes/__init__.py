"""What reads answer, and what they are about."""
