"""Where `lint`, `import` and `diff` find what a team deploys: in files, on standard input, or in a cluster."""

from collections.abc import Sequence
from pathlib import Path

from fleetgen.documents.tally import MAX_SIZE
from fleetgen.foreign.files import Supplied
from fleetgen.project.file_texts import read_argument


def sources(paths: Sequence[Path], context: str | None) -> tuple[list[Path], Supplied]:
    """With both, the paths give the releases, and the cluster gives the rest."""
    supplied = Supplied()
    if context is not None:
        from fleetgen.live.reading import read_cluster

        supplied = read_cluster(context, with_releases=not paths)
    if Path("-") in paths:
        name, content = read_argument(Path("-"), MAX_SIZE)
        supplied.texts[name] = content
    return [path for path in paths if path != Path("-")], supplied
