"""Wording that commands and reports share."""


def counted(number: int, plural: str) -> str:
    """Such as "1 attempt" or "1,200 attempts"."""
    return f"{number:,} {plural.removesuffix('s') if number == 1 else plural}"
