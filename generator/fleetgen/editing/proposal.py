"""What an editing command wants to do, before it is checked or written."""

from msgspec import Struct


class Proposal(Struct):
    summary: str
    """One sentence that is true once the edit is written, or that says why there is nothing to do."""
    files: dict[str, bytes] = {}
    """New contents, in an order in which the same command can finish after a kill."""
    move: tuple[str, str] | None = None
    """A folder to move once the files are written, and its new path."""
    notes: list[str] = []
    renamed: dict[str, str] = {}
    """Maps old cluster ids to new ones."""
    drains: str | None = None
    """The cluster that the edit pauses. Errors elsewhere in the project must not stop a pause."""
