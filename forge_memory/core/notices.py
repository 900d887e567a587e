"""What the stack tells the user while it works. Stdout is left for data."""

import sys


def notice(message: str) -> None:
    print(f"forge-memory: {message}", file=sys.stderr, flush=True)


def last_lines(output: str, count: int = 8) -> str:
    """The end of a program's output, without Java's stack frames, indented for an error message."""
    lines = [line for line in output.splitlines() if line.strip() and not line.startswith("\tat ")]
    return "\n".join(f"  {line[:500]}" for line in lines[-count:])
