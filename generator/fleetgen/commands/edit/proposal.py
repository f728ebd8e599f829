"""What an editing command wants to do, before it is checked or written."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class Proposal:
    summary: str
    """One sentence that holds once it is written; or why there is nothing to do."""
    files: dict[str, bytes] = field(default_factory=dict)
    """New contents, in an order in which the same command can finish after a kill."""
    move: tuple[str, str] | None = None
    """A folder to move after that, and where to."""
    notes: list[str] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)
    """New cluster ids, by the old ones."""
    drains: str | None = None
    """The cluster that it pauses. Nothing that is wrong elsewhere may stop that."""
