"""The one exception and the one warning that users are meant to see."""


class UserError(Exception):
    """A mistake that the user can mend. Its message names the cause and the fix, and is shown without a traceback."""


class Notice(UserWarning):
    """Something that the user should know of a result."""
