import pytest
import yaml

from tests.support.managed import managed
from tests.support.objects import daemonset
from tests.support.sandbox import CLUSTERS, H100

IMAGE = "nvcr.io/nvidia/k8s-device-plugin:v0.17.0"
ALL = [{"operator": "Exists"}]
PASSING = {"env": [{"name": "PASS_DEVICE_SPECS", "value": "true"}]}


def plugin(container=(), name="plugin", **spec):
    return daemonset(name, containers=[{"name": "c", "image": IMAGE, **dict(container)}], **spec)


def variable(name, value):
    return {"env": [{"name": name, "value": value}]}


def with_plugins(project, *objects):
    project.replace(CLUSTERS, "  location_labels:", "  existing: [cluster/*.yaml]\n  location_labels:")
    return project.write("cluster/all.yaml", yaml.safe_dump_all(objects))


@pytest.mark.parametrize(
    ("spec", "rules"),
    [
        ({}, ["no-device-plugin"]),
        ({"tolerations": ALL, "nodeSelector": {"kubernetes.io/arch": "arm64"}}, ["no-device-plugin"]),
        ({"tolerations": ALL, "nodeSelector": {"nvidia.com/gpu.present": "true"}}, []),
    ],
)
def test_a_device_plugin_has_to_reach_the_accelerators(project, spec, rules):
    assert with_plugins(project, plugin(PASSING, **spec)).rules() == rules


def test_feature_discovery_from_the_same_image_is_no_plugin(project):
    discovery = plugin({"command": ["gpu-feature-discovery"]}, "discovery", tolerations=ALL)
    assert with_plugins(project, plugin(), discovery).rules() == ["no-device-plugin"]


@pytest.mark.parametrize(
    "container",
    [
        {},
        {"command": ["/usr/bin/nvidia-device-plugin"], "args": ["--fail-on-init-error=false"]},
        variable("PASS_DEVICE_SPECS", "False"),
        variable("DEVICE_LIST_STRATEGY", "volume-mounts"),
        PASSING | {"args": ["--pass-device-specs=false"]},
        {"args": ["--device-list-strategy", "envvar", "--cdi-annotation-prefix=cdi.k8s.io/"]},
        {"args": ["--cdi-annotation-prefix=cdi.k8s.io/", "--device-list-strategy", "envvar"]},
        {"args": ["--mig-strategy=none", "--config-file", ""]},
        variable("PASS_DEVICE_SPECS", "0"),
        variable("PASS_DEVICE_SPECS", "f"),
    ],
)
def test_the_static_cpu_manager_wants_the_devices_passed(project, container):
    project.write("defs/gpu/other.yaml", project.read(H100).replace("h100", "other").replace("west: 48", "west: 0"))
    (finding,) = with_plugins(project, plugin(container, tolerations=ALL)).findings()
    assert (finding.rule, project.marked(finding)) == ("first-job-may-fail", IMAGE)
    assert "compatWithCPUManager" in finding.hint


@pytest.mark.parametrize(
    "container",
    [
        PASSING,
        {"args": ["--pass-device-specs", "--mig-strategy=none"]},
        {"args": ["--pass-device-specs"]},
        {"args": ["-device-list-strategy", "cdi-cri"]},
        {"args": ["--config-file=/etc/plugin.yaml"]},
        variable("DEVICE_LIST_STRATEGY", "envvar,cdi-annotations"),
        variable("DEVICE_LIST_STRATEGY", "$(OTHER)"),
        variable("CONFIG_FILE", "/config/config.yaml"),
        {"env": [{"name": "PASS_DEVICE_SPECS", "valueFrom": {"configMapKeyRef": {"name": "a", "key": "b"}}}]},
        {"envFrom": [{"configMapRef": {"name": "a"}}]},
        {"command": ["/bin/bash", "-c"], "args": ["/bin/entrypoint.sh"]},
        {"image": "gke.gcr.io/nvidia-gpu-device-plugin@sha256:0"},
    ],
)
def test_a_plugin_that_may_pass_the_devices_is_left_alone(project, container):
    assert with_plugins(project, plugin(container, tolerations=ALL)).rules() == []


def test_nodes_without_the_static_cpu_manager_need_nothing(tmp_path):
    keys = {"instance_type": "g6.2xlarge", "vcpu": 4, "memory": "8Gi", "gpu": 1}
    assert managed(tmp_path, keys, objects=[plugin(tolerations=ALL)]).rules() == []


def test_of_several_plugins_the_one_that_only_a_taint_keeps_off_is_named(project):
    elsewhere = plugin(PASSING, "arm", nodeSelector={"kubernetes.io/arch": "arm64"})
    advice = with_plugins(project, elsewhere, plugin(PASSING, "near")).advice("no-device-plugin")
    assert "near cannot run" in advice
