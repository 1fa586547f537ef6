"""Format counts for messages."""


def format_count(count: int, singular: str, plural: str | None = None) -> str:
    """Return `count` and the words that agree with it. `plural` defaults to `singular` + "s"."""
    return f"{count:,} {singular if count == 1 else plural or f'{singular}s'}"
