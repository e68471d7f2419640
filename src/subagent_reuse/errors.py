"""Errors whose message is meant for the user."""


class ReuseError(Exception):
    """Something went wrong, and the message says what to do about it."""


class InputError(ReuseError):
    """A bad argument or environment variable."""
