"""Numbers in sentences."""


def count(number: int, noun: str) -> str:
    """A number with its noun.

    >>> count(1, "edge"), count(1200, "edge")
    ('1 edge', '1,200 edges')
    """
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
