"""k3s's HelmChart as a way of delivery. A test puts this one module into a copy of the package."""

from functools import partial
from typing import ClassVar

from fleetgen.delivery.release import Declared, Release
from fleetgen.documents.piece import embedded_yaml
from fleetgen.output.deployed import identity


class K3sChart(Release, frozen=True):
    tool, noun = "k3s", "HelmChart of k3s"
    kinds: ClassVar = {"HelmChart": "helm.cattle.io/v1"}

    @classmethod
    def declared(cls, store, chart):
        for root in (stored.root for stored in store.written("helm.cattle.io/HelmChart")):
            yield Declared(root.get("spec", "chart"), root["spec"]["version"], partial(cls.read, chart, root))

    @classmethod
    def read(cls, chart, root):
        name, spec = root["metadata"]["name"], root["spec"]
        return cls(
            chart=chart,
            name=name.data,
            named_at=name,
            namespace=spec["targetNamespace"],
            version=spec["version"],
            values=embedded_yaml(spec["valuesContent"]),
            holder=root,
            address=spec.get("chart"),
            installer=identity(root),
        )


WAYS = (K3sChart,)
