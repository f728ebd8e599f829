import json

from tests.support.sandbox import ARM, CLUSTERS, H100, POOLS


def test_explain_gives_each_value_its_line_and_what_it_overrode(project):
    values = {value["key"]: value for value in project.json("explain", "ci-h100", "--cluster", "west")["values"]}
    cap = values["max_runners"]
    assert [(one["value"], one["line"]) for one in (cap, *cap["overrode"])] == [(48, 9), (8, 8), ("unlimited", None)]
    assert (values["runner_group"]["file"], values["arc-runners.runner_fleet"]["line"]) == (CLUSTERS, 8)


def test_explain_says_why_a_runner_is_at_0_or_absent(project):
    def said(runner):
        return project.run("explain", runner, "--cluster", "west").stdout

    assert "west does not deploy cpu (clusters.yaml:18)" in said("arm")
    project.write("defs/gpu/off.yaml", "runner: {name: off, deployed: {default: true, west: false}}")
    assert "Its def sets deployed to false (defs/gpu/off.yaml:1)" in said("off")
    project.append(CLUSTERS, "pause_runners: true", 4)
    assert "because the cluster is paused (clusters.yaml:23)" in said("h100")
    project.append(POOLS, "exclude_regions: [us-west-1]", 4)
    assert f"because the fleet p5 excludes us-west-1 ({POOLS}:10)" in said("h100")


def test_explain_gives_the_tolerations_that_daemonsets_need(project):
    taints = "[{key: ci, effect: NoExecute}, {key: soft, effect: PreferNoSchedule}]"
    project.append(POOLS, f"node_pool: {{spec: {{template: {{spec: {{taints: {taints}}}}}}}}}", 8)
    project.append(H100, "tolerations: [{key: ci, operator: Exists}]")

    assert project.json("explain", "h100", "--cluster", "east")["daemonset_tolerations"] == [
        {"key": "ci", "operator": "Exists", "effect": "NoExecute"},
        {"key": "node-fleet", "value": "control", "effect": "NoSchedule"},
        {"key": "node-fleet", "value": "p5", "effect": "NoSchedule"},
    ]
    said = project.run("explain", "arm", "--cluster", "east").stdout
    assert said.endswith("  - {key: node-fleet, value: t4g, effect: NoSchedule}\n")


def test_large_blocks_are_short_in_text_and_whole_in_json(project):
    small = project.run("explain", "h100", "--cluster", "west").stdout
    annotations = {f"acme.dev/note-{number}": "x" for number in range(50)}
    variables = [{"name": f"VARIABLE_{number}", "value": "x" * 40} for number in range(60)]
    runner = {"name": "runner", "env": variables}
    project.append(H100, f"pod: {json.dumps({'metadata': {'annotations': annotations}})}")
    project.append(H100, f"values: {json.dumps({'template': {'spec': {'containers': [runner]}}})}")

    large = project.run("explain", "h100", "--cluster", "west").stdout
    assert "50 values, under metadata.annotations" in large
    assert ("--format json" in small, "--format json" in large) == (False, True)
    assert len(large) < 1.4 * len(small)
    values = {one["key"]: one["value"] for one in project.json("explain", "h100", "--cluster", "west")["values"]}
    assert values["values.template.spec.containers"][0]["env"] == variables
    assert sum(key.startswith("pod.") for key in values) == 50


def test_a_fleet_has_its_pools_their_runners_and_their_values(project):
    project.append(POOLS, "- {type: g6.xlarge, weight: {default: 1, west: 5}}", 6)
    found = project.json("explain", "p5", "--cluster", "west")
    assert [reason["message"] for reason in found["reasons"]] == [
        "The pool p5-48xlarge has p5.48xlarge nodes for h100",
        "The pool p5-xlarge has g6.xlarge nodes, and no runner's pod can use them",
    ]
    values = {(one["pool"], one["key"]): one for one in found["values"]}
    weight = values["p5-xlarge", "weight"]
    assert (weight["value"], weight["line"], weight["overrode"][0]["value"]) == (5, 10, 1)
    assert (values["p5-48xlarge", "has_nvme"]["value"], values["p5-xlarge", "has_nvme"]["value"]) == (True, False)
    assert values[None, "nodepools.daemonsets.cpu"]["file"] == CLUSTERS
    assert found["daemonset_tolerations"] == [{"key": "node-fleet", "value": "p5", "effect": "NoSchedule"}]
    assert "The pool p5-xlarge" not in project.run("explain", "p5-48xlarge", "--cluster", "west").stdout


def test_explain_says_why_a_fleet_has_no_pools(project):
    def said(fleet):
        return project.run("explain", fleet, "--cluster", "west").stdout

    project.write("defs/cpu/spare.yaml", "nodepool: {name: spare, instance_type: c7i.large}")
    assert "west does not deploy cpu" in said("spare")
    project.append(POOLS, "exclude_regions: [us-west-1]", 4)
    assert said("p5").startswith("The fleet p5 is not in west\n  It excludes us-west-1")
    project.append(CLUSTERS, "nodepools: {provisioner: none}", 4)
    assert "The provisioner is none" in said("t4g")


def test_a_runner_comes_before_a_fleet_of_its_name(project):
    project.replace(ARM, "name: arm", "name: t4g")
    assert project.json("explain", "t4g", "--cluster", "east")["runner"] == "t4g"
    assert project.json("explain", "t4g", "--fleet", "--cluster", "east")["fleet"] == "t4g"


def test_a_duration_has_its_unit_in_text_and_is_seconds_in_json(project):
    project.replace(CLUSTERS, "runner_group: east}", "runner_group: east, prepare_job_timeout: 90m}")
    arguments = ("explain", "arm", "--cluster", "east")
    [row] = (line.split() for line in project.call(*arguments).stdout.splitlines() if "prepare_job_timeout" in line)
    assert (row[1], row[3]) == ("90m", "2h")
    values = {one["key"]: one["value"] for one in project.json(*arguments)["values"]}
    assert values["arc-runners.prepare_job_timeout"] == 5400
