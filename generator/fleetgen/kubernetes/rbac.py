"""What an account may do, by the Roles and the bindings that the files show."""

from collections.abc import Iterator, Sequence

from fleetgen.documents.document import Fragment
from fleetgen.documents.unknowns import is_unknown
from fleetgen.kubernetes.shown import SERVICE_ACCOUNT, Shown

BINDINGS = ("RoleBinding", "ClusterRoleBinding")


def bound_accounts(every: Sequence[Shown]) -> Iterator[tuple[Shown, Fragment]]:
    """Each binding with each of its subjects that is a ServiceAccount."""
    for binding in (shown for shown in every if shown.kind in BINDINGS):
        yield from (
            (binding, subject) for subject in binding.root["subjects"] if subject.get("kind") == SERVICE_ACCOUNT
        )


def bindings_of(every: Sequence[Shown], account: str, namespace: str | None) -> list[Shown]:
    """Those that may hold in the account's own namespace. A placeholder may stand for it."""
    return [
        binding
        for binding, subject in bound_accounts(every)
        if (subject.get("name") == account or is_unknown(subject.get("name")))
        and binding.may_be_in(namespace)
        and _may_be_the_same(subject.get("namespace"), namespace)
    ]


def _may_be_the_same(namespace: object, other: str | None) -> bool:
    """kustomize moves the subjects of `default` with their binding."""
    return not other or namespace in (None, "default", other) or is_unknown(namespace) or is_unknown(other)


def rules_of(every: Sequence[Shown], bindings: Sequence[Shown]) -> list[Fragment] | None:
    """None if the files lack one of their roles, as they do the cluster's own."""
    rules: list[Fragment] = []
    for wanted in (binding.root["roleRef"] for binding in bindings):
        roles = [role.root for role in every if (role.kind, role.name.data) == (wanted.get("kind"), wanted.get("name"))]
        if not roles or any(role["aggregationRule"] or is_unknown(repr(role.get("rules"))) for role in roles):
            return None
        rules += (rule for role in roles for rule in role["rules"])
    return rules


def allows(rules: Sequence[Fragment], verb: str, resource: str, group: str = "") -> bool:
    """A rule for some objects by name does not count."""
    wanted = {"verbs": verb, "resources": resource, "apiGroups": group}
    return any(
        all(any(item.data in ("*", value) for item in rule[key]) for key, value in wanted.items())
        for rule in rules
        if not rule["resourceNames"]
    )
