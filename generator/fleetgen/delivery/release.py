"""A Helm release, with the values that Helm ends up with. Each way of delivery is a subclass."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from msgspec import Struct

from fleetgen.documents.document import Fragment
from fleetgen.documents.unknowns import unknown_parts
from fleetgen.kubernetes.references import ChartObjects, Reference
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.chart import Chart
from fleetgen.model.finding import Finding, Sourced, Subject, Unknown, path_text
from fleetgen.model.mappings import grouped
from fleetgen.model.output import RELEASE, Deployed

if TYPE_CHECKING:
    from fleetgen.foreign.files import ForeignFiles

Data = dict[str, Any]
ConfigMaps = Mapping[str, list[Fragment]]
LONGEST_RELEASE_NAME = 53


def config_maps_among(objects: Iterable[Fragment]) -> ConfigMaps:
    """By name, in any namespace."""
    return grouped((str(root.get("metadata", "name")), root) for root in objects if root.get("kind") == "ConfigMap")


class Declared(NamedTuple):
    """A release whose values are read on demand, so that the values files of other charts are never opened."""

    address: str
    version: Fragment
    read: Callable[[], "Release"]
    values_files: Sequence[Fragment] = ()
    """The paths that it names, from the folder of its own file."""


class Release(Subject, Struct, frozen=True, kw_only=True, eq=False):
    tool: ClassVar[str]
    """What settings and JSON call this way."""
    noun: ClassVar[str]
    """What messages call one `holder`."""
    kinds: ClassVar[dict[str, str]] = {}
    """The `apiVersion` of each kind of object that declares one."""
    runs_helm: ClassVar[bool] = True
    """If the tool only renders the chart, Helm has no record of the release, and the chart can look nothing up."""
    is_guessed: ClassVar[bool] = False
    """Whether nothing says how it was installed, so that no command for it can be trusted."""
    is_last_resort: ClassVar[bool] = False
    """Whether it is only known from a values file that nothing names."""
    may_be_unused: ClassVar[bool] = False
    """Whether it may be one of several alternatives, since nothing says that it is ever installed."""
    is_rendered: ClassVar[bool] = False
    """Whether it is only known from the objects that the chart gave."""
    is_a_template: ClassVar[bool] = False
    """Whether it stands for any number of releases."""
    has_a_source: ClassVar[bool] = False
    """Whether another object may say which chart it is, and stay when the release is delivered anew."""
    keeping_patch: ClassVar[str] = ""
    """The merge patch after which its `installer` can be deleted, and the release stays."""
    assumption: ClassVar[str] = ""
    """What a comparison with such releases takes for granted, as a clause."""
    letting_go: ClassVar[str] = ""
    """What to do about its tool after an import, with `{}` for the names."""

    chart: Chart
    """The chart that was searched for. In a project's output, a site may add releases of others."""
    name: str
    named_at: Fragment | None
    """None if the name is made up, as from that of a file."""
    namespace: Fragment
    version: Fragment
    values: Fragment
    holder: Fragment
    """What declares it: an object, an entry of a list, or else the values themselves."""
    unknown: Sequence[Unknown] = ()
    assigned: frozenset[str] = frozenset()
    """The top-level keys that Helm gets as from `--set`. There a number is an integer, and in a file a float."""
    applied_with: str | None = None
    """The same for all releases that are sure to be applied together."""
    deployed_from: str | None = None
    """The folder of its cluster, in a repository that has several."""
    address: str | None = None
    """The chart's, as far as that is stated: `oci://REGISTRY/PATH/CHART`, a folder, or only its name."""
    installer: Deployed | None = None
    """The object whose deletion makes a controller uninstall the release."""
    switched_off: Fragment | None = None
    is_left_out: bool = False
    """Whether no kustomization lists it, as when its line is commented out."""
    parent: Fragment | None = None
    """The Chart.yaml of the team's own chart, if this one is installed as a dependency of that."""

    @classmethod
    def read_programs(cls, files: "ForeignFiles") -> None:
        """Adds to `files` what a repository's programs of this kind install."""

    @classmethod
    def declared(cls, store: ObjectStore, chart: Chart) -> Iterator[Declared]:
        """The releases that are delivered in this way. It may leave out those of other charts than `chart`."""
        raise NotImplementedError

    @property
    def id(self) -> Deployed:
        return Deployed(RELEASE, self.name, str(self.namespace.get(default="")))

    @property
    def file(self) -> str:
        return self.holder.document.fallback.file

    @property
    def cluster(self) -> str | None:
        """The cluster that it goes to, if it names one."""
        return None

    @property
    def unread(self) -> list[Unknown]:
        """The layers of values that could not be read. They may hold anything."""
        return [unknown for unknown in self.unknown if unknown.is_a_layer]

    @property
    def is_unrendered(self) -> bool:
        """Whether it is only known from a template of values that nothing is seen to render."""
        return self.is_last_resort and bool(self.unread)

    @property
    def may_be_changed(self) -> bool:
        """Whether something that is not known may set any value."""
        return any(unknown.is_a_layer or unknown.is_a_patch for unknown in self.unknown)

    def may_get(self, key: str) -> bool:
        """Whether values that are not known may set this top-level key."""
        return any(unknown.key in (None, key) for unknown in self.unknown)

    @property
    def registry_address(self) -> str | None:
        return self.address if self.address and self.address.startswith("oci://") else None

    @property
    def is_shared(self) -> bool:
        """Whether what installs it may install more, such as the controller, which a command would remove too."""
        return self.parent is not None

    @property
    def storage_namespace(self) -> str | None:
        """Where its tool keeps Helm's record, if that is a setting of its own."""
        return None

    @property
    def takes_a_tag(self) -> bool:
        """Whether its version has to be a tag of the registry, letter for letter."""
        return False

    @property
    def applies_crds_client_side(self) -> Fragment | None:
        """The setting that would change that."""
        return None

    @property
    def post_renderers(self) -> list[Fragment]:
        """The fields of each kustomization that its tool applies to what the chart renders."""
        return []

    def refusals(self, store: ObjectStore) -> Iterator[Finding]:
        """What its tool refuses in the fields of its holder."""
        return iter(())

    def references(self) -> Iterator[Reference]:
        """The objects that its tool looks up."""
        return iter(())

    def gaps(self) -> Iterator[str]:
        """What a comparison with it cannot cover, beside what is `unread`. Each is a noun phrase."""
        return iter(())

    def fields(self) -> Data | None:
        """Those of its holder's fields that do not say what is installed, or where. None if it has no such holder."""
        return None

    @classmethod
    def claim(cls, releases: Sequence["Release"], objects: Sequence[Fragment]) -> Sequence["Release"]:
        """Replaces the releases that are only known from their objects, and that this tool applies."""
        return releases


class Installation(ChartObjects, Struct, frozen=True, eq=False, dict=True):
    """What an engine makes of one of its chart's releases."""

    release: Release

    @property
    @abstractmethod
    def name(self) -> str:
        """The name by which jobs ask for it."""

    @property
    @abstractmethod
    def stated_name(self) -> Sourced[str] | None:
        """That name where it is written. None if it has a placeholder, or is made up."""

    @property
    @abstractmethod
    def namespace(self) -> str | None: ...

    @abstractmethod
    def mounted(self, config_maps: ConfigMaps) -> list[Fragment]:
        """Those that its pods mount."""

    @property
    def unknown_paths(self) -> list[str]:
        """The paths of the values that are not known. `*` stands for any."""
        values = self.release.values
        paths = (part.path[len(values.path) :] for part in unknown_parts(values))
        return [*(["*"] if self.release.unread else []), *(path_text(path) or "*" for path in paths)]


def address_of(repository: object, chart: object) -> str:
    """Argo CD and helmfile write a registry without its scheme."""
    return f"{'' if '://' in str(repository) else 'oci://'}{str(repository).rstrip('/')}/{chart}"
