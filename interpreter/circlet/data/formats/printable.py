"""Text from models and data, made safe to show."""


def printable(text: str) -> str:
    """With control characters spelt out, so that a name cannot steer a terminal or a page."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
