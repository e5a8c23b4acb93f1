"""Only ever imported by a computed name."""

ANSWER = 42
