"""The annotations that the API server reads. Those for profiles are older forms of fields, and must agree with them."""

from collections.abc import Iterator

from fleetgen.kubernetes.field_rules import Data, Problem, Rule, containers_of, holds, matches
from fleetgen.model.text import quoted, suggestion

_APP_ARMOR = "container.apparmor.security.beta.kubernetes.io/"
_SECCOMP = "container.seccomp.security.alpha.kubernetes.io/"
_POD_SECCOMP = "seccomp.security.alpha.kubernetes.io/pod"
_PROFILES = "write runtime/default, unconfined or localhost/<profile>"

_SECCOMP_PROFILE = matches(
    r"(?:runtime|docker)/default|unconfined|localhost/(?!/|(?:.*/)?\.\.(?:/|\Z)).*", "a seccomp profile", _PROFILES
)
_COST = matches("0|[1-9][0-9]{0,9}|-[0-9]{1,10}", "a cost", "write a whole number, in quotes")
_FITS = holds(lambda cost: -(2**31) <= int(cost) < 2**31, "is too large for a cost", "keep to nine digits")
_BY_KEY: dict[str, Rule] = {
    _APP_ARMOR: matches("|runtime/default|unconfined|localhost/.*", "an AppArmor profile", _PROFILES),
    _SECCOMP: _SECCOMP_PROFILE,
    _POD_SECCOMP: _SECCOMP_PROFILE,
    "controller.kubernetes.io/pod-deletion-cost": lambda cost: _COST(cost) or _FITS(cost),
}


def well_known_annotations(pod: Data) -> Iterator[Problem]:
    for key, value in pod.get("metadata", {}).get("annotations", {}).items():
        if rule := _BY_KEY.get(key) or _BY_KEY.get(key.partition("/")[0] + "/"):
            for problem in (*rule(value), *_against_the_spec(key, value, pod["spec"])):
                yield problem.under("metadata", "annotations", key)


def _against_the_spec(key: str, value: str, spec: Data) -> Iterator[Problem]:
    contexts = {container["name"]: container.get("securityContext", {}) for _, container in containers_of(spec)}
    of_the_pod, name = spec.get("securityContext", {}), key.partition("/")[2]
    if key.startswith(_APP_ARMOR):
        if name not in contexts:
            yield Problem(f"the pod has no container called {quoted(name)}", suggestion(name, contexts))
        # A container without a profile of its own takes the annotation's, unless that is empty.
        profile = contexts.get(name, {}).get("appArmorProfile") or (
            None if value else of_the_pod.get("appArmorProfile")
        )
    elif key == _POD_SECCOMP or key.startswith(_SECCOMP):
        profile = (of_the_pod if key == _POD_SECCOMP else contexts.get(name, {})).get("seccompProfile")
    else:
        return
    if profile and value.replace("docker/default", "runtime/default") != _as_annotation(profile):
        yield Problem(f"{quoted(value)} differs from the profile in securityContext", "remove the annotation")


def _as_annotation(profile: Data) -> str:
    spelt = {"RuntimeDefault": "runtime/default", "Unconfined": "unconfined"}
    return spelt.get(profile["type"], f"localhost/{profile.get('localhostProfile')}")
