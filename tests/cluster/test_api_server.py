"""A real API server accepts what fleetgen accepts, and refuses what it refuses."""

import json

import pytest
import yaml

from fleetgen.kubernetes.merge import overlaid
from fleetgen.nodes.karpenter.images import FAMILIES
from fleetgen.schemas.library import KUBERNETES_TABLE
from scripts.kubernetes_schemas import build_table, table_text
from tests.support.needs import ROOT
from tests.support.pods import as_the_hook_creates, assert_accepted, dry_run, wrapped
from tests.support.sandbox import ARM, CLUSTERS, H100, POOLS, Sandbox
from tests.support.site_objects import REFUSED, VALID

pytestmark = pytest.mark.slow


def test_every_object_of_the_example_passes_a_strict_dry_run(plane):
    kinds = set()
    for cluster in sorted((ROOT / "out").iterdir()):
        files = {name: data.decode() for name, data in Sandbox(cluster).snapshot().items()}
        kinds |= assert_accepted(plane, files)
    assert kinds == {
        *("NodePool", "EC2NodeClass", "ConfigMap", "LimitRange", "PodTemplate", "RayCluster"),
        *("Application", "HelmRelease", "OCIRepository", "Job", "CronJob", "Service"),
    }


def test_the_largest_cluster_of_the_real_fleet_passes_a_strict_dry_run(plane, real_fleet):
    kinds = assert_accepted(plane, real_fleet.files("meta-prod-aws-ue2"))
    assert kinds == {"NodePool", "EC2NodeClass", "ConfigMap", "PodTemplate"}


@pytest.mark.parametrize("version", ["latest", "pinned", "by tags"])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_pools_of_every_image_family_pass_a_strict_dry_run(plane, project, family, version):
    pinned = {"al2": "v20250801", "al2023": "v20260801", "bottlerocket": "v1.40.0"}.get(family, "latest")
    fleet = {
        "name": "own",
        "node_image": f"{family}@{pinned if version == 'pinned' else 'latest'}",
        "user_data_script": "start.txt",
        "capacity_type": ["spot", "on-demand"],
        "instances": [{"type": ["c7i.4xlarge", "m7i.4xlarge"]}, {"type": "m7i.8xlarge"}],
    } | ({"ami_selector_tags": {"team": "ci"}} if version == "by tags" else {})
    project.write("defs/pools/own.yaml", yaml.safe_dump({"fleet": fleet})).write("defs/pools/start.txt", "# nothing\n")
    own = {path: text for path, text in project.files("east").items() if "/pool-own-" in path}
    assert (len(own), assert_accepted(plane, own)) == (2, {"NodePool", "EC2NodeClass"})


def test_every_kind_of_scan_job_passes_a_strict_dry_run(plane, project):
    project.append(CLUSTERS, "gke: {modules: [tpu], nodepools: {provisioner: none}, link_scan: {image: jax}}")
    project.replace(CLUSTERS, "  east:\n", "  east:\n    modules: [pools, cpu]\n")
    project.replace(CLUSTERS, "nodes: 4,", 'hosts: "ip-10-0-0-[1-4].ec2.internal",').replace(
        CLUSTERS, "nodes: 2,", "hosts: 'GPU[1-2]',"
    )
    project.append(H100, "link_scan: {image: jax, run_deadline: 30s}")
    scans = {
        "one": "tpu_topology: 2x2x1, link_scan: true",
        "indexed": "tpu_topology: 4x4x4, link_scan: {gke_node_pool: a}",
        "set": "tpu_topology: 2x2x4, link_scan: {workload: jobset}",
        "weekly": "tpu_topology: 2x2x2, link_scan: {gke_node_pool: a, schedule: '0 3 * * SUN'}",
    }
    for name, keys in scans.items():
        project.write(
            f"defs/tpu/{name}.yaml", f"runner: {{name: {name}, engine: none, instance_type: ct5p-hightpu-4t, {keys}}}"
        )
    assert assert_accepted(plane, project.files("gke")) == {
        "ConfigMap",
        "Service",
        "Job",
        "JobSet",
        "CronJob",
        "PodTemplate",
    }
    assert "Job" in assert_accepted(plane, project.files("west"))


def test_pass_through_blocks_and_tpu_groups_pass_a_strict_dry_run(plane, project):
    project.append(
        POOLS,
        """\
        ami_selector_tags: {team: ci}
        extra_labels: {tier: "1"}
        node_pool: {spec: {limits: {cpu: 1000}, template: {spec: {expireAfter: 720h}}}}
        node_class: {spec: {instanceProfile: nodes, kubelet: {maxPods: 50}, tags: {zip: 01234}}}
        """,
        8,
    )
    project.write(
        "defs/tpu/ray.yaml",
        """\
        runner: {name: a_b.c, engine: ray, instance_type: ct6e-standard-4t, tpu_topology: 4x4, vcpu: 8, memory: 8Gi,
                 max_runners: 2, ray: {image: ray}, location: {zone: us-east-2a, spread: host}}
        """,
    )
    project.replace(CLUSTERS, "  east:\n", "  east:\n    tpu: {provisioner: none}\n")
    assert {"RayCluster", "EC2NodeClass"} <= assert_accepted(plane, project.files("east"))


BAD_PODS = [
    "{containers: [{name: Side_Car, image: x}]}",
    "{containers: [{name: side, image: x, volumeMounts: [{name: nowhere, mountPath: /x}]}]}",
    "{containers: [{name: side, image: x, resources: {requests: {cpu: 200m}, limits: {cpu: 100m}}}]}",
    "{containers: [{name: side, image: x, resources: {limits: {gpu: 1}}}]}",
    "{containers: [{name: side, image: x, ports: [{containerPort: 70000}]}]}",
    "{containers: [{name: side, image: x, livenessProbe: {periodSeconds: 5}}]}",
    "{containers: [{name: s, image: x, env: [{name: A, value: b, valueFrom: {secretKeyRef: {name: a, key: b}}}]}]}",
    "{containers: [{name: side, image: x, securityContext: {privileged: true, allowPrivilegeEscalation: false}}]}",
    "{containers: [{name: side, image: x, imagePullPolicy: Sometimes}]}",
    "{volumes: [{name: v, emptyDir: {}, hostPath: {path: /x}}]}",
    "{volumes: [{name: v, hostPath: {type: Directory}}]}",
    "{tolerations: [{key: a, operator: Exists, value: b}]}",
    "{tolerations: [{value: b}]}",
    "{tolerations: [{key: a, effect: NoSchedule, tolerationSeconds: 5}]}",
    "{containers: [{name: s, image: x, ports: [{containerPort: 1, name: prometheus-metrics}]}]}",
    "{containers: [{name: s, image: x, env: [{name: A, valueFrom: {fieldRef: {fieldPath: spec.nodename}}}]}]}",
    "{containers: [{name: s, image: x, volumeMounts: [{name: work, mountPath: /x, subPath: /x}]}]}",
    "{topologySpreadConstraints: [{topologyKey: a, maxSkew: 0, whenUnsatisfiable: DoNotSchedule}]}",
    "{affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 200, preference: {}}]}}}",
    "{dnsPolicy: None}",
    "{serviceAccountName: Not_Valid}",
    "{nodeSelector: {a b: c}}",
    "{hostNetwrok: true}",
    "{affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:"
    " {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: In}]}]}}}}",
]


@pytest.mark.parametrize("spec", BAD_PODS)
def test_a_pod_that_the_server_refuses_is_an_error_at_its_line(plane, project, spec):
    template = overlaid(project.job_pod("east", "arm"), {"spec": yaml.safe_load(spec)})
    assert dry_run(plane, json.dumps(wrapped([as_the_hook_creates(template)])[0])).returncode != 0
    errors = [finding for finding in project.append(ARM, f"pod: {{spec: {spec}}}").findings() if finding.is_error]
    assert [finding.origin[:2] for finding in errors] == [(ARM, 7)]


BAD_POOLS = [
    ("node_pool", "{disruption: {budgets: [{nodes: '1', schedule: '@daily'}]}}"),
    ("node_pool", "{template: {metadata: {labels: {karpenter.sh/mine: x}}}}"),
    ("node_pool", "{template: {spec: {requirements: [{key: a, operator: In, values: []}]}}}"),
    ("node_pool", "{template: {spec: {expireAfter: 3d}}}"),
    ("node_class", "{amiSelectorTerms: [{id: ami-123}]}"),
    ("node_class", "{amiSelectorTerms: [{alias: ubuntu@latest}]}"),
    ("node_class", "{amiFamily: Bottlerocket}"),
    ("node_class", "{subnetSelectorTerms: []}"),
    ("node_class", "{securityGroupSelectorTerms: [{id: sg-1, name: a}]}"),
    ("node_class", "{tags: {karpenter.sh/nodepool: x}}"),
    ("node_class", "{kubelet: {topologyManagerPolicy: none}}"),
    ("node_class", "{kubelet: {evictionSoft: {memory.available: 1Gi}}}"),
    ("node_class", "{kubelet: {kubeReserved: {gpu: '1'}}}"),
    ("node_class", "{blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {encrypted: true}}]}"),
]


@pytest.mark.parametrize(("key", "spec"), BAD_POOLS)
def test_a_pool_that_the_server_refuses_is_an_error_at_its_line(plane, project, key, spec):
    document = project.documents("west", "manifests/pools/pool-p5-48xlarge.yaml")[key == "node_class"]
    assert dry_run(plane, json.dumps(overlaid(document, {"spec": yaml.safe_load(spec)}))).returncode != 0
    errors = [f for f in project.append(POOLS, f"{key}: {{spec: {spec}}}", 8).findings() if f.is_error]
    assert [finding.origin[:2] for finding in errors] == [(POOLS, 10)]


def test_the_server_gives_a_sites_own_objects_the_same_verdicts(plane):
    assert plane.kubectl("create", "serviceaccount", "for-own-pods").returncode == 0
    accepted = [dry_run(plane, _with_an_account(text)).returncode == 0 for text in (*VALID, *REFUSED)]
    assert accepted == [True] * len(VALID) + [False] * len(REFUSED)


def _with_an_account(text):
    return text.replace('"containers"', '"serviceAccountName": "for-own-pods", "containers"')


def test_the_table_of_schemas_is_what_the_server_publishes(plane):
    assert table_text(build_table(plane)) == KUBERNETES_TABLE.read_text(encoding="utf-8")
