"""An object on its way from a file to a cluster."""

from msgspec import Struct
from msgspec.structs import replace

from fleetgen.documents.document import Fragment
from fleetgen.model.finding import Finding, Origin, Unknown


class LostPath(Struct, frozen=True):
    """The start of a JSON patch's path, up to the step that the object lacks. kustomize fails on that."""

    steps: tuple[str, ...]
    origin: Origin


class Built(Struct, frozen=True, eq=False):
    root: Fragment
    written: Fragment
    """The object as its file has it."""
    unknown: tuple[Unknown, ...] = ()
    is_opaque: bool = False
    """Whether too little of it is known to apply a patch: it is a template, or what a chart renders."""
    is_wanted: bool = False
    """Whether its file, or one that builds it, is under the paths that were named."""
    hashed_by: Fragment | None = None
    """The generator that adds a hash to its name, if no `configurations` make references follow."""
    applied_with: str | None = None
    """The same for all objects that are applied together."""
    top: str | None = None
    """The folder from which all that leads to it is deployed."""
    is_synced: bool = False
    """Whether Flux deploys that folder, which makes it a cluster's."""
    appliers: tuple["Built", ...] = ()
    """The Flux Kustomizations and Applications that lead to it."""
    faults: tuple[Finding, ...] = ()
    """Those of the kustomizations that build it."""
    is_left_out: bool = False
    """Whether it lies beside a kustomization, or in the folders that Flux syncs, and nothing leads to it."""
    lost_path: LostPath | None = None
    """Set if that is the first reason for which a change was not applied."""

    def doubted(self, cause: str, where: Fragment, *, is_a_patch: bool = False) -> "Built":
        unknown = Unknown(cause, where.at(), is_a_layer=False, is_a_patch=is_a_patch)
        return self if unknown in self.unknown else replace(self, unknown=(*self.unknown, unknown))

    def changed_by(self, what: str, where: Fragment, *, is_a_patch: bool = False) -> "Built":
        return self.doubted(f"the changes that kustomize makes with {what}", where, is_a_patch=is_a_patch)

    def becoming(self, root: Fragment) -> "Built":
        return self if root is self.root else replace(self, root=root)
