"""Other tools' files, as the thing that a project's output is compared with."""

from typing import NamedTuple

from fleetgen.foreign.files import ForeignFiles
from fleetgen.foreign.overlays import Overlays


class Originals(NamedTuple):
    files: ForeignFiles
    overlays: Overlays
    namespace: str | None
    chart_version: str | None
    """This and `namespace` come from the command line, for releases whose files do not state them."""

    @classmethod
    def of(cls, files: ForeignFiles, namespace: str | None, chart_version: str | None) -> "Originals":
        overlays = Overlays(files)
        overlays.set_namespaces()
        return cls(files, overlays, namespace, chart_version)
