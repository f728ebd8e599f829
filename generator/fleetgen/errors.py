"""Failures that are not findings: they have no place in a project's files."""


class FleetgenError(Exception):
    """Ends a command with a message, a hint and an exit status."""

    status = 1

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class UsageError(FleetgenError):
    """The call is wrong, or there is no project."""

    status = 2


class UnfinishedError(FleetgenError):
    """The input may be fine, but the work could not be completed."""

    status = 3


class BadValueError(FleetgenError, ValueError):
    """Raised by the parsers of single values. Whoever knows the value's place makes it a finding."""

    rule = "invalid-value"


class LimitError(BadValueError):
    """A value is past one of the input limits."""

    rule = "input-limit"
