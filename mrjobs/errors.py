"""Errors that the user can put right. They are shown as a line or two, with no traceback."""


class UserError(Exception):
    """Says what is wrong and what to do next."""
