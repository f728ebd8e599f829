"""A NodePool and an EC2NodeClass for each pool."""

from fleetgen.model.marks import NodeMarks
from fleetgen.project.pool import Pool
from fleetgen.render.bundle import ClusterOutput, Overlay
from fleetgen.render.checks.blame import Source
from fleetgen.render.checks.promises import same_pool

_NODE_POOL = "karpenter/node-pool.yaml.j2"


def render(bundle: ClusterOutput) -> None:
    for pool in bundle.cluster.pools:
        if not pool.excluded:
            with bundle.attempt():
                _render_pool(bundle, pool)


def _render_pool(bundle: ClusterOutput, pool: Pool) -> None:
    views, templates = bundle.views, bundle.templates
    variables = {
        "pool": views.pool(pool),
        "fleet": views.fleet(pool.fleet),
        "cluster": views.cluster(pool.module),
        "labels": bundle.labels(pool.module),
    }
    labels = pool.source.child("extra_labels")
    node_pool = bundle.document(
        _NODE_POOL,
        variables,
        overlays=[Overlay(pool.node_pool)],
        sources=[Source(("spec", "template", "metadata", "labels"), labels)] if labels else [],
        promise=lambda data: same_pool(data, pool),
    )
    if templates.is_own(_NODE_POOL):
        bundle.node_marks[pool.name] = NodeMarks.of(node_pool.data)

    script = (pool.user_data_script or "").rstrip("\n")
    boundary = "==BOUNDARY=="
    while boundary in script:
        boundary += "="
    parts = {"node_config": templates.render("karpenter/node-config.yaml.j2", variables), "script": script}
    user_data = templates.render("karpenter/user-data.txt.j2", variables | parts | {"boundary": boundary})
    node_class = bundle.document(
        "karpenter/node-class.yaml.j2", variables | {"user_data": user_data}, overlays=[Overlay(pool.node_class)]
    )
    bundle.add_objects(f"manifests/{pool.module}/pool-{pool.name}.yaml", pool.owner, node_pool, node_class)
