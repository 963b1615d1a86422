"""Numbers with their nouns."""


def noun_for(number: object, noun: str, plural: str = "") -> str:
    return noun if number == 1 else plural or f"{noun}s"


def counted(number: int, noun: str, plural: str = "") -> str:
    """As in "1 step" and "1,024 steps"."""
    return f"{number:,} {noun_for(number, noun, plural)}"
