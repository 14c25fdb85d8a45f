"""The one exception that users are meant to see."""


class UserError(Exception):
    """A mistake that the user can mend. Its message names the cause and the fix, and is shown without a traceback."""
