"""The one exception that users are meant to read."""


class InputError(Exception):
    """Something is wrong with a scan, table or setting; the message names the cause."""
