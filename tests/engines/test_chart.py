"""The runner pod that chart 0.14.2 makes of its values. The order of each list is that of the chart's templates."""

import pytest

from fleetgen.engines.arc import chart
from tests.support.verdicts import fragment

TLS = {"runnerMountPath": "/certs", "certificateFrom": {"configMapKeyRef": {"name": "ca", "key": "ca.crt"}}}
CERTIFICATE = "github-server-tls-cert"
HOOK = "ACTIONS_RUNNER_CONTAINER_HOOKS ACTIONS_RUNNER_POD_NAME ACTIONS_RUNNER_REQUIRE_JOB_CONTAINER"
OWN_WORK = {"name": "work", "hostPath": {"path": "/work"}}


def rendered(mode, runner=(), volumes=(), **values):
    containers = [{"name": "side"}, {"name": "runner", "image": "own", **dict(runner)}, {"name": "dind"}]
    template = {"spec": {"containers": containers, "volumes": list(volumes)}}
    return chart.runner_spec({"template": template, "containerMode": {"type": mode} if mode else {}} | values)


def names(items):
    return " ".join(one["name"] for one in items)


def runner_of(spec):
    return next(one for one in spec["containers"] if one["name"] == "runner")


@pytest.mark.parametrize(
    ("mode", "variables", "mounts"),
    [
        (None, "", ""),
        ("dind", "DOCKER_HOST RUNNER_WAIT_FOR_DOCKER_IN_SECONDS", "work dind-sock"),
        ("kubernetes", HOOK, "work"),
        ("kubernetes-novolume", f"{HOOK} ACTIONS_RUNNER_IMAGE", ""),
    ],
)
def test_the_runner_gets_its_own_then_the_modes_and_then_the_certificates(mode, variables, mounts):
    own = {"env": [{"name": "OWN"}], "volumeMounts": [{"name": "own"}]}
    runner = runner_of(rendered(mode, own, githubServerTLS=TLS))
    assert names(runner["env"]).split() == f"OWN {variables} NODE_EXTRA_CA_CERTS RUNNER_UPDATE_CA_CERTS".split()
    assert names(runner["volumeMounts"]).split() == f"own {mounts} {CERTIFICATE}".split()


@pytest.mark.parametrize(
    ("mode", "containers", "volumes"),
    [
        (None, "side runner dind", "cache work"),
        ("dind", "runner side", "dind-sock dind-externals work cache"),
        ("kubernetes", "runner side dind", "work cache"),
        ("kubernetes-novolume", "runner side dind", "cache work"),
    ],
)
def test_a_mode_puts_the_runner_first_and_takes_a_work_volume_of_ones_own(mode, containers, volumes):
    spec = rendered(mode, volumes=[{"name": "cache"}, OWN_WORK], githubServerTLS=TLS)
    assert (names(spec["containers"]), names(spec["volumes"])) == (containers, f"{CERTIFICATE} {volumes}")
    assert OWN_WORK in spec["volumes"]


def test_the_hook_is_told_the_runners_image_unless_the_pod_names_another():
    told, own = ({"name": "ACTIONS_RUNNER_IMAGE", "value": image} for image in ("own", "other"))
    assert told in runner_of(rendered("kubernetes-novolume"))["env"]
    assert told not in runner_of(rendered("kubernetes-novolume", {"env": [own]}))["env"]


def test_the_daemon_is_a_privileged_sidecar_that_has_two_minutes_to_start():
    _, daemon = rendered("dind")["initContainers"]
    probe = daemon["startupProbe"]
    assert (daemon["securityContext"], daemon["restartPolicy"]) == ({"privileged": True}, "Always")
    assert (probe["initialDelaySeconds"], probe["failureThreshold"], probe["periodSeconds"]) == (0, 24, 5)


@pytest.mark.parametrize(
    ("spec", "is_well_formed"),
    [
        ({"containers": [{"name": "runner", "env": [{"name": "A"}]}]}, True),
        ("text", False),
        ({"volumes": "text"}, False),
        ({"containers": [{"name": "runner", "env": [{"name": 1}]}]}, False),
    ],
)
def test_values_of_another_shape_are_not_completed(spec, is_well_formed):
    assert chart.is_well_formed(fragment({"template": {"spec": spec}})) == is_well_formed
