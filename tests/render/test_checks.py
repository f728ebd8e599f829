import json

import pytest

from tests.support.sandbox import ARM, CLUSTERS, H100, POOLS, SETTINGS


def check(project, each, expression, **more):
    checks = [{"id": "own", "each": each, "assert": expression, "message": "Wrong.", **more}]
    return project.write(SETTINGS, json.dumps({"checks": checks}))


@pytest.mark.parametrize(
    ("each", "expression", "file", "marked", "clusters"),
    [
        ("runner", "machine.accelerators.count == 0", H100, "h100", ("east", "west")),
        ("runner", "runner.memory_bytes * 2 < machine.memory_bytes", ARM, "arm", ("east",)),
        ("fleet", "machine.arch == 'amd64'", POOLS, "t4g", ("east", "west")),
        ("fleet", "fleet.instances[0].machine.memory != '2048Gi' or cluster.id == 'east'", POOLS, "p5", ("west",)),
        ("cluster", "runners | length > 1", CLUSTERS, "west", ("west",)),
        ("cluster", "cluster.region == clusters[-1].region", CLUSTERS, "east", ("east",)),
        ("object", "object.kind != 'ConfigMap' or '/cpu/' not in path", ARM, "arm", ("east",)),
    ],
)
def test_a_check_points_at_what_fails_it(project, each, expression, file, marked, clusters):
    finding = check(project, each, expression).finding("own")
    assert (finding.origin.file, project.marked(finding), finding.clusters) == (file, marked, clusters)


def test_a_check_of_objects_sees_what_a_pass_through_block_did_and_names_the_object(project):
    check(project, "object", "object.kind != 'NodePool' or 'limits' not in object.spec", severity="warning")
    assert project.findings() == []
    project.append(POOLS, "node_pool: {spec: {limits: {cpu: 100000}}}", 8)
    assert project.finding("own").message == "NodePool p5-48xlarge: Wrong."
    assert project.append(POOLS, "allow: {own: A quota.}", 4).findings() == []


def test_a_check_that_cannot_read_an_object_says_which_one(project):
    project.with_limit_range()
    finding = check(project, "object", "object.kind != 'LimitRange' or object.data").finding("template-error")
    assert "LimitRange" in finding.related[0].message


def test_the_machine_is_none_where_there_is_not_just_one(project):
    project.append(POOLS, "- {type: p4d.24xlarge}", 6).write(
        "defs/cpu/any.yaml", "runner: {name: any, node_fleet: t4g}"
    )
    for each, name in (("fleet", "p5"), ("runner", "any")):
        assert "own" not in check(project, each, f"(machine is none) == ({each}.name == '{name}')").rules()


@pytest.fixture
def caps(project):
    line = "- {{ [one.id, one.runners | sum(attribute='max_runners')] | join('=') }}"
    text = f"{{% for one in clusters %}}\n{line}\n{{% endfor %}}"
    return project.replace(H100, "west: 48", "west: auto").output(text, "caps.txt")


def test_every_cluster_sees_the_final_caps_of_all_even_when_it_is_built_alone(caps):
    assert caps.files("east")["caps.txt"] == caps.build("east").files["east"]["caps.txt"] == "- east=28\n- west=48\n"


def test_a_cluster_is_not_generated_from_a_part_of_the_others(caps):
    caps.replace(ARM, "vcpu: 6", "vcpu: six")
    assert "six" in caps.run("generate", "--cluster", "west", status=1).stdout
    caps.output("# from clusters.yaml", "caps.txt").run("generate", "--cluster", "west")


def test_a_pools_template_sees_its_machine(project):
    project.write(
        "templates/karpenter/user-data.txt.j2", "#!/bin/sh\necho {{ machine.vcpu }} {{ clusters | length }}\n"
    )
    assert "echo 192 2" in project.files("west")["manifests/pools/pool-p5-48xlarge.yaml"]
