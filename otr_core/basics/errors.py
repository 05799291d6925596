"""The two ways in which work ends early."""


class InputError(ValueError):
    """The user's file, settings or rule cannot be used; the message names the cause.

    A second argument is for programmers, such as what a parser said.
    """

    def __str__(self) -> str:
        return " ".join(map(str, self.args))

    @property
    def plain(self) -> str:
        """For the screen: without what only a programmer could use."""
        return str(self.args[0]) if self.args else ""


class Cancelled(Exception):
    """Raised by a progress callback to stop a fit."""
