import pytest
import yaml

from tests.support.managed import managed
from tests.support.needs import shared
from tests.support.objects import TYPE, daemonset, ec2_node_class, kubernetes_object, node, node_pool
from tests.support.sandbox import CLUSTERS

SIZE = {"vcpu": 4, "memory": "8Gi"}
TYPED = SIZE | {"instance_type": "m7i.4xlarge"}
TAINT = {"key": "ci", "effect": "NoSchedule"}
ALL = [{"operator": "Exists"}]


def with_existing(project, *objects):
    project.replace(CLUSTERS, "  location_labels:", "  existing: [cluster/*.yaml]\n  location_labels:")
    return project.write("cluster/all.yaml", yaml.safe_dump_all(objects))


def quota(hard, namespace="arc-runners", **spec):
    return kubernetes_object("ResourceQuota", "q", namespace, spec={"hard": hard, **spec})


@pytest.mark.parametrize(
    ("spec", "counted"),
    [
        ({"tolerations": ALL}, True),
        ({"tolerations": ALL, "nodeSelector": {"kubernetes.io/os": "linux", "kubernetes.io/arch": "arm64"}}, True),
        ({}, False),
        ({"tolerations": ALL, "nodeSelector": {"kubernetes.io/os": "windows"}}, False),
        ({"tolerations": ALL, "nodeSelector": {"undeclared": "true"}}, False),
    ],
)
def test_a_daemonset_takes_room_where_it_is_admitted(project, spec, counted):
    with_existing(project, daemonset("logs", {"memory": "4Gi"}, **spec))
    assert project.rules() == ["does-not-fit"] * counted
    if counted:
        finding = project.finding("does-not-fit")
        assert "23626Mi after DaemonSets (logs takes 4Gi)" in finding.message
        assert [one.origin.file for one in finding.related] == ["cluster/all.yaml", CLUSTERS]


@pytest.mark.parametrize(("count", "runners"), [(1, 7), (3, 5)])
def test_each_daemonset_takes_one_of_a_nodes_pod_slots(tmp_path, count, runners):
    agents, small = [daemonset(f"d{index}") for index in range(count)], {"vcpu": "10m", "memory": "16Mi"}
    keys = small | {"instance_type": "t3.micro", "max_runners": "auto"}
    project = managed(tmp_path, keys, objects=agents, inventory=[{"instance_type": "t3.micro", "nodes": 1}])
    project.write("defs/ci/machine.yaml", "machine: {name: t3.micro, max_pods: 8}")
    assert project.values("main", "r")["maxRunners"] == runners


def test_a_daemonset_on_one_host_takes_room_only_there(tmp_path):
    inventory = [{"instance_type": "m7i.4xlarge", "hosts": "n[1-3]"}]
    agent = daemonset("agent", {"cpu": "8"}, nodeSelector={"kubernetes.io/hostname": "n2"})
    project = managed(tmp_path, TYPED | {"max_runners": "auto"}, objects=[agent], inventory=inventory)
    assert (project.rules(), project.values("main", "r")["maxRunners"]) == ([], 3 + 1 + 3)


@pytest.mark.parametrize(
    ("keys", "nodes", "rules"),
    [
        (SIZE | {"max_runners": 500}, [node("a", 2), node("b", 4)], []),
        (SIZE, [node("a", 2), node("b", "3999m")], ["does-not-fit"]),
        (SIZE, [node("a", 2), node("b", 4, taints=[TAINT])], ["does-not-fit"]),
        (SIZE, [node("a", 4, taints=[TAINT | {"key": "node.kubernetes.io/unschedulable"}])], []),
        (SIZE | {"gpu": 1}, [node("a", 8)], ["does-not-fit"]),
        (SIZE | {"gpu": 1}, [node("a", 8, **{"nvidia.com/gpu": "1"})], []),
        (SIZE | {"node_selector": {"pool": "ci"}}, [node("a", 8)], ["selector-needs-nodes"]),
        (SIZE | {"location": {"host": "b"}}, [node("a", 8), node("b", 8)], []),
        (TYPED, [node("a", 8)], ["selector-needs-nodes"]),
        (TYPED, [node("a", 2, labels={TYPE: "m7i.large"})], []),
        (TYPED, [node("a", 3, labels={TYPE: "m7i.4xlarge"})], ["does-not-fit"]),
        (TYPED, [node("a", 16, labels={TYPE: "m7i.4xlarge"}, taints=[TAINT])], ["selector-needs-nodes"]),
    ],
)
def test_real_nodes_are_kinds_of_node(tmp_path, keys, nodes, rules):
    assert managed(tmp_path, keys, objects=nodes).rules() == rules


@pytest.mark.parametrize("keys", [SIZE, TYPED])
def test_the_inventory_counts_nodes_and_a_dump_sizes_them(tmp_path, keys):
    nodes, inventory = [node("a", 16, labels={TYPE: "m7i.4xlarge"})], [{"instance_type": "m7i.4xlarge", "nodes": 5}]
    project = managed(tmp_path, keys | {"max_runners": "auto"}, objects=nodes, inventory=inventory)
    assert (project.rules(), project.values("main", "r")["maxRunners"]) == ([], 5 * 4)


@pytest.mark.parametrize(
    ("keys", "pool", "rules"),
    [
        ({"vcpu": 150}, node_pool("p", ["m7i", "c5"]), []),
        ({"vcpu": 150}, node_pool("p", ["c5"]), ["does-not-fit"]),
        ({"disk_size": 30}, node_pool("p", ["c5"]), ["does-not-fit"]),
        ({}, node_pool("p", ["c5"], taints=[TAINT]), ["selector-needs-nodes"]),
        ({}, node_pool("p", ["${family}"]), ["not-checked"]),
        ({}, node_pool("p", ["D"], node_class="OCINodeClass"), ["not-checked"]),
        ({}, node_pool("p", ["c5"], version="karpenter.sh/v1beta1"), ["not-checked"]),
        ({}, kubernetes_object("Provisioner", "p", version="karpenter.sh/v1alpha5", spec={}), ["not-checked"]),
    ],
)
def test_a_pool_of_many_types_holds_what_its_largest_does(tmp_path, keys, pool, rules):
    assert managed(tmp_path, SIZE | keys, objects=[pool, ec2_node_class()]).rules() == rules


def test_real_pools_read_with_no_error(tmp_path):
    files = [path for path in shared("data/fleets").rglob("*.yaml") if "apiVersion: karpenter." in path.read_text()]
    project = managed(tmp_path, SIZE, existing=["cluster"], region="us-east-1")
    for number, path in enumerate(files):
        project.write(f"cluster/{number}.yaml", path.read_bytes())
    built = project.build()
    assert {finding.rule for finding in built.findings} == {"not-checked"}
    documents = (one for path in files for one in yaml.safe_load_all(path.read_text()) if one)
    pools = {one["metadata"]["name"] for one in documents if one["kind"] == "NodePool"}
    assert pools == {supply.name for supply in built.placement("r", "main").work.nodes.supplies}


def test_a_misspelt_key_that_is_required_is_an_error(tmp_path):
    project = managed(tmp_path, TYPED, objects=[node_pool("p", ["c5"])])
    assert "missing-key" in project.replace("cluster/all.yaml", "operator", "operater").rules()


def test_a_rendered_object_wins(project):
    before = project.files("east")
    with_existing(project, node_pool("t4g-2xlarge", ["nothing"]))
    assert (project.rules(), project.files("east")) == ([], before)


@pytest.mark.parametrize(
    ("keys", "existing", "rules"),
    [
        ({"max_runners": 5}, quota({"requests.cpu": "20", "pods": "5", "services": "0"}), []),
        ({"max_runners": 6}, quota({"limits.cpu": "20"}), ["oversubscribed"]),
        ({"max_runners": 6}, quota({"count/pods": 5}), ["oversubscribed"]),
        ({}, quota({"memory": "7Gi"}), ["does-not-fit"]),
        ({"vcpu": "none"}, quota({"cpu": "20"}), ["does-not-fit"]),
        ({}, quota({"memory": "7Gi"}, namespace="other"), []),
        ({}, quota({"pods": "0"}, scopes=["BestEffort"]), []),
        ({}, quota({"pods": "0"}, scopes=["NotTerminating"]), ["does-not-fit"]),
        ({}, quota({"pods": "many"}), ["invalid-value"]),
        (
            {},
            kubernetes_object("LimitRange", "l", "arc-runners", spec={"limits": [{"type": "Pod", "max": {"cpu": 2}}]}),
            ["does-not-fit"],
        ),
    ],
)
def test_limits_apply_in_their_namespace(tmp_path, keys, existing, rules):
    assert managed(tmp_path, TYPED | keys, objects=[existing]).rules() == rules


def test_a_hook_template_may_be_a_config_map_that_exists(tmp_path):
    job = {"name": "$job", "resources": {"limits": {"cpu": "4", "memory": "900Gi"}}}
    text = yaml.safe_dump({"spec": {"containers": [job]}})
    hook = kubernetes_object("ConfigMap", "ours", "arc-runners", data={"job-pod.yaml": text})
    keys = SIZE | {"container_mode": "kubernetes-novolume"}
    volumes = managed(tmp_path, keys).values("main", "r")["template"]["spec"]["volumes"]
    ours = [one | {"configMap": {"name": "ours"}} for one in volumes if "configMap" in one]
    keys["values"] = {"template": {"spec": {"volumes": ours}}}
    assert (
        managed(tmp_path, keys, objects=[hook, node("a", 8)]).finding("does-not-fit").origin.file == "cluster/all.yaml"
    )


@pytest.mark.parametrize(
    ("old", "new", "rule", "marked"),
    [
        ("cpu: 1m", "cpu: lots", "invalid-value", "lots"),
        ("spot: 'no'", "spot: no", "invalid-value", "no"),
        ("nodeSelector", "nodeSelecter", "not-checked", "nodeSelecter"),
        ("kind: DaemonSet", "kind: Daemonset", "not-checked", "Daemonset"),
        ("apps/v1", "extensions/v1beta1", "not-checked", "extensions/v1beta1"),
    ],
)
def test_a_fault_in_a_manifest_is_shown_at_its_line(project, old, new, rule, marked):
    with_existing(project, daemonset("d", {"cpu": "1m"}, nodeSelector={"spot": "no"}))
    assert project.marked(project.replace("cluster/all.yaml", old, new).finding(rule)) == marked


@pytest.mark.parametrize(
    ("glob", "rules"),
    [
        *(
            (glob, ["does-not-fit"])
            for glob in ("k8s", "./k8s/", "k8s/**", "**/n.y*ml", "k8s/*/n.yaml", "k8s/a/n.yaml")
        ),
        *((glob, ["invalid-value"]) for glob in ("k8s/*.yaml", "k9s/*", "k8s/a/m.yaml", "../*", "/etc/*")),
        ("broken/*", ["unreadable-file"]),
    ],
)
def test_a_glob_has_to_match_files_that_can_be_read(tmp_path, glob, rules):
    project = managed(tmp_path, SIZE, existing=[glob]).write("k8s/a/n.yaml", yaml.safe_dump(node("a", 1)))
    project.write("k8s/README.md", "# Dumps: see: this").write("broken/.keep", "")
    (tmp_path / "broken/gone.yaml").symlink_to("nowhere")
    assert project.rules() == rules


@pytest.mark.slow
def test_diff_reads_the_files_of_the_commit(tmp_path):
    project = managed(tmp_path, SIZE, objects=[node("a", 16)]).commit()
    assert "4 -> 2" in managed(tmp_path, SIZE, objects=[node("a", 8)]).run("diff").stdout
    assert project.json("capacity")["fits"][0]["per_node"] == 2
