"""Releases that a program installs. Its reader works out what it would give to Helm, and runs none of it."""

from collections.abc import Iterator
from functools import partial
from typing import Self

from fleetgen.delivery.release import Declared, Release
from fleetgen.delivery.values import Layers
from fleetgen.documents.document import Fragment
from fleetgen.documents.unknowns import is_unknown
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.chart import Chart
from fleetgen.model.finding import Unknown

TERRAFORM_SUFFIXES = (".tf", ".tofu")


class Scripted(Release, frozen=True):
    """Its holder is what `installs.Install` gives."""

    assumption = "no argument or variable of the environment replaces a default for these"

    @classmethod
    def declared(cls, store: ObjectStore, chart: Chart) -> Iterator[Declared]:
        for root in store.installs(cls.tool):
            yield Declared(str(root.get("chart")), root["version"], partial(cls._read, store, chart, root))

    @classmethod
    def _read(cls, store: ObjectStore, chart: Chart, root: Fragment) -> Self:
        layers = Layers(store)
        for layer in root["layers"]:
            if layer["file"]:
                layers.add_file(layer["file"])
            elif layer["set"]:
                layers.add_assignments([layer["set"]])
            elif layer["unknown"]:
                layers.unknown.append(Unknown(layer.get("unknown"), layer.at("unknown")))
            else:
                layers.add(layer["values"])
        address = str(root.get("chart"))
        return cls(
            chart=chart,
            name=str(root.get("name")),
            named_at=root["name"],
            namespace=root["namespace"],
            version=root["version"],
            values=layers.merged(root),
            holder=root["chart"],
            unknown=layers.unknown,
            assigned=layers.assigned,
            address=None if is_unknown(address) else address,
        )

    @property
    def cluster(self) -> str | None:
        cluster = self.holder.document.root.get("cluster")
        return str(cluster) if cluster else None
