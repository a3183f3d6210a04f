"""The one error that is the user's to mend."""


class UsageError(ValueError):
    """A setting, a baseline or a path is wrong. The message names it and the cause."""
