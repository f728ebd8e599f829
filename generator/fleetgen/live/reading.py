"""What a cluster has, as texts for the readers of other tools' files. It only lists, and never a Secret."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from fleetgen.errors import UsageError
from fleetgen.foreign.files import Supplied
from fleetgen.kubernetes.store import RBAC
from fleetgen.live.kubectl import Kubectl, Outcome
from fleetgen.model.text import listed
from fleetgen.pipeline.linting import chart_engine

_OF_NODES = (
    *("api/v1/nodes", "apis/karpenter.sh/v1/nodepools", "apis/karpenter.k8s.aws/v1/ec2nodeclasses"),
    *("apis/apps/v1/daemonsets", "api/v1/resourcequotas", "api/v1/limitranges"),
)
_BESIDE_A_RELEASE = (("api/v1", "configmaps"), (f"apis/{RBAC}/v1", "roles"), (f"apis/{RBAC}/v1", "rolebindings"))


def read_cluster(context: str, *, with_releases: bool) -> Supplied:
    supplied, chart = Supplied(is_a_cluster=True), chart_engine().chart
    assert chart
    with TemporaryDirectory(prefix="fleetgen-") as scratch:
        kubectl = Kubectl(context, Path(scratch))

        def take(path: str, *folders: str) -> str:
            name = "/".join((f"<{context}>", *folders, f"{path.rpartition('/')[2]}.json"))
            outcome, text = kubectl.listing(path)
            if outcome is Outcome.ACCEPTED:
                supplied.texts[name] = text.encode()
            elif outcome is not Outcome.ABSENT:
                supplied.refused.append(name)
            return text if outcome is Outcome.ACCEPTED else "{}"

        for path in _OF_NODES:
            take(path)
        lists = (take(f"apis/{version}/{kind.lower()}s") for kind, version in chart.kinds.items() if with_releases)
        items = (item for text in lists for item in json.loads(text).get("items") or ())
        for namespace in sorted({item["metadata"]["namespace"] for item in items}):
            for group, plural in _BESIDE_A_RELEASE:
                take(f"{group}/namespaces/{namespace}/{plural}", namespace)
    if with_releases and any(
        name.endswith(f"/{kind.lower()}s.json") for kind in chart.kinds for name in supplied.refused
    ):
        message = f"the account of the context {context} may not list {listed(chart.kinds)}s"
        raise UsageError(message, "let it get and list them in all namespaces, or name the releases' files too")
    return supplied
