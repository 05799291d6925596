"""The two ways in which work ends early."""


class InputError(ValueError):
    """The user's file, settings or rule cannot be used; the message names the cause."""


class Cancelled(Exception):
    """Raised by a progress callback to stop a fit."""
