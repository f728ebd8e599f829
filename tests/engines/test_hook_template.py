"""Which file the runner's container sees at the hook's path, and what the hook takes from it."""

import pytest

from fleetgen.engines.arc import hook
from fleetgen.kubernetes.pod_template import PodTemplate
from tests.support.objects import kubernetes_object
from tests.support.stores import store_of
from tests.support.verdicts import fragment

MAP = {"configMap": {"name": "hook"}}
RENAMED = {"configMap": {"name": "hook", "items": [{"key": "b.yaml", "path": "in/a.yaml"}]}}


def runner_pod(variables, mounts=(), volumes=()):
    env = [{"name": name, "value": value} for name, value in variables.items()]
    runner = {"name": "runner", "image": "own", "env": env, "volumeMounts": list(mounts)}
    return PodTemplate(fragment({"spec": {"containers": [runner], "volumes": list(volumes)}}))


@pytest.mark.parametrize(
    ("path", "mount", "volume", "file"),
    [
        ("/etc/hook/a.yaml", {}, MAP, "a"),
        ("/etc//hook/./b.yaml", {"mountPath": "/etc/hook/"}, MAP, "b"),
        ("/etc/hook", {"subPath": "b.yaml"}, MAP, "b"),
        ("/etc/hook/in/a.yaml", {}, RENAMED, "b"),
        ("/etc/hook/a.yaml", {}, {"projected": {"sources": [{"configMap": {"name": "other"}}, MAP]}}, "a"),
        ("/etc/hook/a.yaml", {}, RENAMED, None),
        ("/etc/hook/c.yaml", {}, MAP, None),
        ("/etc/hooks/a.yaml", {}, MAP, None),
    ],
)
def test_the_path_leads_through_the_deepest_mount_to_a_key(path, mount, volume, file):
    data = {"a.yaml": "file: a", "b.yaml": "file: b"}
    store = store_of(kubernetes_object("ConfigMap", "hook", "ci", data=data))
    mounts = [{"name": "etc", "mountPath": "/etc"}, {"name": "v", "mountPath": "/etc/hook"} | mount]
    pod = runner_pod({hook.TEMPLATE_VARIABLE: path}, mounts, [{"name": "etc", "emptyDir": {}}, {"name": "v"} | volume])
    if file:
        assert hook.job_template(store, pod, "ci").data == {"file": file}
    else:
        with pytest.raises(hook.LostTemplateError):
            hook.job_template(store, pod, "ci")


@pytest.mark.parametrize(
    ("value", "has_affinity", "binds"), [("true", True, False), ("true", False, True), ("false", True, True)]
)
def test_only_the_scheduler_and_an_affinity_together_free_a_job_from_its_runners_node(value, has_affinity, binds):
    pod = runner_pod({"ACTIONS_RUNNER_USE_KUBE_SCHEDULER": value})
    assert hook.binds_the_job(pod, has_affinity=has_affinity) == binds


@pytest.mark.parametrize("mode", ["kubernetes", "kubernetes-novolume"])
def test_a_template_adds_mounts_volumes_and_sidecars_but_cannot_set_the_jobs_image(mode):
    mount, volume = {"name": "cache", "mountPath": "/cache"}, {"name": "cache", "emptyDir": {}}
    job, sidecar = {"name": "$job", "image": "ours", "volumeMounts": [mount]}, {"name": "proxy", "image": "proxy"}
    template = {"containers": [sidecar, job, {"name": "$redis"}], "volumes": [volume]}
    plain, found = (hook.job_pod(fragment({"spec": spec}), mode).get("spec") for spec in ({}, template))
    [own] = plain["containers"]
    assert "/__w" in [one["mountPath"] for one in own["volumeMounts"]]
    assert found["containers"] == [own | {"volumeMounts": [*own["volumeMounts"], mount]}, sidecar]
    assert found["volumes"] == [*plain["volumes"], volume]


@pytest.mark.parametrize(("written", "rules"), [("yes", set()), ("true", {"invalid-output"})])
def test_a_sites_job_pod_is_read_as_the_hook_reads_it(project, written, rules):
    project.extend("arc/job-pod.yaml.j2", env=f"        - {{name: A, value: {written}}}")
    assert set(project.rules()) == rules


@pytest.mark.parametrize(("written", "rules"), [("yes", set()), ("true", {"invalid-output"})])
def test_a_sites_helmfile_is_read_as_helmfile_reads_it(project, written, rules):
    project.extend("arc/helmfile.yaml.j2", release=f"      - annotations: {{fast: {written}}}")
    assert set(project.rules()) == rules
