"""The error that users see as one line, with no traceback."""


class ReplykitError(Exception):
    """Something that the user can put right. The message says what, where, and what to do."""
