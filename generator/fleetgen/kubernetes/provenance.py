"""What can be asked about the files from which a store's documents come."""

from collections.abc import Iterable

from fleetgen.documents.document import Fragment
from fleetgen.model.finding import Origin, Unknown


class Provenance:
    """These are the answers for a project's output, which is all deployed as it is. A repository has its own."""

    def are_together(self, one: Fragment, other: Fragment) -> bool:
        """Whether someone wrote two objects to go with each other."""
        return bool(other.document.template)

    def applied_with(self, part: Fragment) -> str | None:
        """The folder whose objects are applied together with this one."""
        return None

    def synced_from(self, part: Fragment) -> str | None:
        """The folder from which Flux deploys the whole cluster that gets an object."""
        return None

    def is_left_out(self, part: Fragment) -> bool:
        """Whether an object lies among what a controller applies, and no kustomization leads to it."""
        return False

    def shows_all_of_flux(self) -> bool:
        """Whether the files are those from which Flux deploys a whole cluster, and so have all of its own objects."""
        return False

    def patches(self, root: Fragment) -> list[Unknown]:
        """What may change any field of an object on its way to the cluster, or of what a kustomization renders."""
        return []

    def unrendered(self, part: Fragment) -> list[Unknown]:
        """What is not known because a part was read from a template, and not from its output."""
        return []

    def installs(self, tool: str) -> list[Fragment]:
        """What the programs of a tool, such as Terraform, give to Helm."""
        return []

    def may_be_made_by_a_program(self, name: str) -> bool:
        return False

    def builds_an_entry_point(self) -> bool:
        """Whether the files build a runner image that has a command of its own."""
        return False

    def data_file(self, asker: Fragment, path: str) -> list[Fragment]:
        """The documents of a file that holds no chart's values. The path leads from the top of the repository."""
        return []

    def paths_matching(self, pattern: Fragment, *, are_files: bool) -> list[str]:
        """The files or the folders that match a glob, from the top of the repository."""
        return []

    def set_aside(self, paths: Iterable[Fragment]) -> None:
        """Notes that these files belong to a release of another chart."""

    def lacks_file(self, asker: Fragment, path: str) -> bool:
        """Whether the repository has the folder of a path from its top, and not the file."""
        return False

    def file_meant_by(self, path: Fragment) -> str | None:
        """If there is no file at `path`, the name of a very like one beside it."""
        return None

    def chart_in(self, asker: Fragment, folder: str, *, from_the_top: bool = False) -> Fragment | None:
        """The Chart.yaml in a folder."""
        return None

    def defaults_of(self, chart: Fragment) -> list[Fragment]:
        """The documents of the values.yaml beside a Chart.yaml. Asking does not claim the file."""
        return []

    def line(self, origin: Origin) -> str:
        """As it is written, if it is in a file that is deployed as it is."""
        return ""

    def is_in_utf8(self, file: str) -> bool:
        return True
