"""Everything that later stages know about a project's files."""

import re

from msgspec import Struct, field

from fleetgen.documents.document import Document
from fleetgen.documents.node import YamlNode
from fleetgen.hardware import catalogue
from fleetgen.model.finding import Finding, Origin
from fleetgen.model.machine import Machine
from fleetgen.project.layout import Module
from fleetgen.project.settings import Settings
from fleetgen.schemas.library import Library


class Definition(Struct, frozen=True):
    """One `runner`, `fleet`, `nodepool` or `machine`. It is typed, and still has the values of all clusters."""

    kind: str
    module: Module
    node: YamlNode

    @property
    def name(self) -> str | None:
        name = self.node.get("name")
        return name if isinstance(name, str) else None

    def is_deployed_in(self, cluster: str) -> bool:
        """Reads the key `deployed`. The caller checks that the cluster deploys the def's module."""
        switch = self.node.child("deployed")
        picked = switch.for_cluster(cluster) if switch else None
        return picked is None or picked.value is not False

    @property
    def noun(self) -> str:
        """What commands call it. To them a `nodepool` is a fleet of one pool."""
        return "fleet" if self.kind == "nodepool" else self.kind


class Inputs(Struct):
    settings: Settings = field(default_factory=Settings)
    library: Library = field(default_factory=Library)
    modules: list[Module] = []
    empty_modules: set[str] = set()
    """The modules with no def, and no file that is disabled or reported as ignored."""
    defaults: list[YamlNode] = []
    """The `defaults` of fleetgen.yaml and of clusters.yaml, lowest first."""
    clusters: dict[str, YamlNode] = {}
    definitions: list[Definition] = []
    machines: dict[str, Machine | None] = {}
    """The `machine` defs. None for one with faults."""
    scripts: dict[tuple[str, str], str] = {}
    """The text of each `user_data_script`, by module and name."""
    templates: dict[str, str] = {}
    """The site's own templates, by name."""
    existing: dict[str, list[Document]] = {}
    """The documents that each glob of `existing` matches. A glob with a fault is left out."""
    existing_digests: dict[str, bytes] = {}
    """For each of those globs, a digest of its files' names and texts."""
    damaged: list[str] = []
    """The texts of the files in which a def could not be read."""
    damaged_modules: set[str] = set()
    """The modules of those files."""
    unknown_clusters: dict[str, list[Origin]] = {}
    """Every per-cluster key that names no cluster, including those past the limit on findings in a file."""
    findings: list[Finding] = []

    def machine(self, name: str) -> Machine | None:
        return catalogue.find_among(self.machines, name)

    def may_define(self, name: str) -> bool:
        """Whether a damaged file mentions `name`. If so, the name may be unknown only because of that damage."""
        word = re.compile(rf"(?<![\w.-]){re.escape(name)}(?![\w-])")
        return any(not text or word.search(text) for text in self.damaged)
