"""The error that kws raises for bad input."""


class KwsError(ValueError):
    """Bad input, with a message that names the input, the cause and the way out."""
