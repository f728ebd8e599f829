"""The rules of `validate --context`, which only a cluster's answers raise."""

from fleetgen.rules.registry import ERROR, WARNING, declare

declare(
    "missing-in-cluster",
    ERROR,
    """The cluster lacks something that the output names and does not create: a namespace, Secret, ServiceAccount,
    ConfigMap, volume claim, class or CRD.

    Create it, or correct the name.""",
    needs_cluster=True,
)

declare(
    "cluster-refuses",
    ERROR,
    """The API server refuses a dry run of an object or a pod: by its validation, Pod Security, a quota or a policy.

    Change what the server's message names, or ask the cluster's owners to allow it.""",
    needs_cluster=True,
)

declare(
    "cluster-warns",
    WARNING,
    """A pod may not start as the cluster is now: a quota is used up, or a pull secret is missing.

    Raise the quota, or create the Secret. If jobs may wait, or the image is public, accept the warning.""",
    needs_cluster=True,
)
