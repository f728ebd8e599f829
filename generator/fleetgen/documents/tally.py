"""The limits that the files of other tools share, and how much of each has been used."""

from msgspec import Struct

from fleetgen.documents.reader import MAX_NODES
from fleetgen.model.finding import FindingError, Origin
from fleetgen.model.quantity import MIB

MAX_SIZE = 256 * MIB
MAX_FILES = 5_000
MAX_OBJECTS = 50_000
MAX_VALUES = 3_000_000
KEEP_LESS = "keep only the kinds that are counted, and one node of each kind, as `kubectl get -o yaml` prints them"


class Tally(Struct):
    """Counts what has been read from files that share the limits. Reading must stop once a limit is passed."""

    files: int = 0
    size: int = 0
    objects: int = 0
    values: int = 0
    nodes: int = 0
    """The YAML nodes that were read with their positions, which takes far more time and memory."""

    @property
    def is_past(self) -> bool:
        return self._excess() is not None or self.nodes > MAX_NODES

    def add_file(self, name: str, size: int) -> None:
        self.files += 1
        self.size += size
        self.check(Origin(name))

    def add_object(self, file: str, line: int) -> None:
        self.objects += 1
        if self.objects > MAX_OBJECTS:
            self.check(Origin(file, line))

    def add_values(self, count: int, file: str, line: int) -> None:
        self.values += count
        if self.values > MAX_VALUES:
            self.check(Origin(file, line))

    def check(self, origin: Origin) -> None:
        if excess := self._excess():
            message = f"{'the file has' if self.files <= 1 else 'with this file there are'} more than {excess}"
            raise FindingError("input-limit", message, origin, KEEP_LESS)

    def _excess(self) -> str | None:
        limits = (
            (self.files, MAX_FILES, "files"),
            (self.size / MIB, MAX_SIZE // MIB, "MiB"),
            (self.objects, MAX_OBJECTS, "objects"),
            (self.values, MAX_VALUES, "values"),
        )
        return next((f"{most:,} {unit}" for amount, most, unit in limits if amount > most), None)
