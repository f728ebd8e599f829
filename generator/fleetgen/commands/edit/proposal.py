"""What an editing command wants to do, before it is checked or written."""

from msgspec import Struct


class Proposal(Struct):
    summary: str
    """One sentence that holds once it is written; or why there is nothing to do."""
    files: dict[str, bytes] = {}
    """New contents, in an order in which the same command can finish after a kill."""
    move: tuple[str, str] | None = None
    """A folder to move after that, and where to."""
    notes: list[str] = []
    renamed: dict[str, str] = {}
    """New cluster ids, by the old ones."""
    drains: str | None = None
    """The cluster that it pauses. Nothing that is wrong elsewhere may stop that."""
