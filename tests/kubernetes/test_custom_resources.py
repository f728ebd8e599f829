import json
import subprocess
import sys

import pytest
import yaml

from fleetgen.documents.document import Document
from fleetgen.kubernetes.custom_resources import CrdRules, cel
from fleetgen.model.finding import Origin
from fleetgen.schemas.library import KUBERNETES_TABLE
from tests.support.needs import ROOT
from tests.support.pods import load_all
from tests.support.sandbox import CLUSTERS, POOLS, SETTINGS, Sandbox
from tests.support.verdicts import CEL, CEL_CASES, WIDGET_CASES, WIDGET_CRD, findings_of


@pytest.mark.parametrize(("data", "at"), WIDGET_CASES)
def test_a_sites_crd_is_applied_as_the_server_applies_it(data, at):
    assert [finding.origin.path or "(root)" for finding in findings_of(data)] == ([at] if at else [])


def test_the_library_can_run_every_built_in_rule():
    rules = []
    json.loads(KUBERNETES_TABLE.read_bytes(), object_hook=lambda one: rules.extend(one.get("x-rules", ())) or one)
    assert len(rules) > 70
    assert [rule for rule in rules if cel.compiled(rule["rule"]) is None] == []


@pytest.mark.parametrize(("rule", "holds"), CEL_CASES)
def test_a_rule_gets_the_verdict_that_the_server_gives(rule, holds):
    assert cel.verdict(rule, CEL["value"]) is holds


@pytest.mark.parametrize(
    "rule",
    [
        "false && isQuantity(self.s)",
        "self.l.all(x, isQuantity(x))",
        "sets.contains(self.l, [9])",
        "self.m.all(k, v, v == 'y')",
        "self.l.indexOf(1) == 0",
        "self.l.all(x, x ==)",
        "self.n == 1) || (true",
        "self.l[",
    ],
)
def test_a_rule_that_cannot_run_here_is_left_to_the_server(rule):
    assert cel.verdict(rule, CEL["value"]) is None


@pytest.mark.parametrize("rule", ["self.all(x, self.exists(y, y == x))", "self.map(x, self.map(y, y)).size() > 0"])
def test_a_rule_that_takes_too_many_iterations_is_left_to_the_server(rule):
    assert [cel.verdict(rule, list(range(length))) for length in (50, 500)] == [True, None]


def test_a_function_that_fails_prints_nothing():
    code = f"from {cel.__name__} import verdict; print(verdict('self.charAt(9) == self', 'a'))"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (run.stdout, run.stderr) == ("False\n", "")


def broken(rule, values):
    """Whether each breaks the rule, in one run."""
    rules, schema = CrdRules(), {"x-rules": [{"rule": rule}]}
    return [any(rules.findings(Document(value, Origin("a.yaml")).root, schema)) for value in values]


def test_a_rule_runs_once_for_objects_that_differ_only_where_it_does_not_look(monkeypatch):
    runs, verdict = [], cel.verdict
    monkeypatch.setattr(cel, "verdict", lambda rule, value: runs.append(value) or verdict(rule, value))
    assert broken("self.size < 2", [{"name": name, "size": 1} for name in "abc"]) == [False] * 3
    assert runs == [{"size": 1}]


@pytest.mark.parametrize("other", ["true // a comment", "self.a.onlyTheServerHasThis()", "false || true"])
def test_each_of_several_rules_gets_its_own_verdict(other):
    schema = {"x-rules": [{"rule": "self.a == 1", "message": "not one"}, {"rule": other}]}
    found = [CrdRules().findings(Document({"a": a}, Origin("a.yaml")).root, schema) for a in (1, 2)]
    assert [[finding.message for finding in findings] for findings in found] == [[], ["not one"]]


@pytest.mark.parametrize(
    "rule",
    [
        "self.a == 1 && !has(self.b)",
        "self.a == 1 && self.size() == 1",
        "self.a == 1 && !('b' in self)",
        "self.a == 1 && self.all (key, key == 'a')",
        "self.a == 1 && !self.?b.hasValue()",
    ],
)
def test_an_object_that_has_passed_does_not_vouch_for_another(rule):
    assert broken(rule, [{"a": 1}, {"a": 1, "b": 1}, {"a": 2}, {"a": 2}]) == [False, True, True, True]


@pytest.mark.parametrize(
    ("keys", "marked"),
    [
        ("extra_labels: {karpenter.sh/mine: x}", "x"),
        ("extra_labels: {karpenter.k8s.aws/mine: x}", "x"),
        ("extra_labels: {kubernetes.io/hostname: x}", "x"),
        ("ami_selector_tags: {'': x}", "x"),
        ("node_class: {spec: {tags: {a: b, karpenter.sh/nodepool: c, d: e}}}", "c"),
        ("node_class: {spec: {amiFamily: AL2}}", "AL2"),
        (
            "node_pool: {spec: {template: {spec: {requirements: [{key: karpenter.sh/a, operator: Exists}]}}}}",
            "karpenter.sh/a",
        ),
    ],
)
def test_a_broken_rule_marks_the_value_that_breaks_it(project, keys, marked):
    assert project.marked(project.append(POOLS, keys, 8).finding("invalid-value")) == marked


def test_the_rules_of_a_sites_crd_hold_for_built_in_output_too(project):
    crd = json.loads(json.dumps(WIDGET_CRD))
    crd["spec"] |= {"group": "karpenter.sh", "names": {"kind": "NodePool"}}
    rule = {
        "rule": "!self.metadata.name.contains('p5')",
        "message": "no p5",
    }
    spec = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    schema = {"type": "object", "properties": {"spec": spec}, "x-kubernetes-validations": [rule]}
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = schema
    project.write("crds/pools.yaml", yaml.safe_dump(crd)).write(SETTINGS, "crds: [crds]")
    assert project.finding("invalid-value").message == "no p5"


def test_a_sites_crd_that_says_nothing_leaves_the_types_that_fleetgen_reads(project):
    crd = json.loads(json.dumps(WIDGET_CRD))
    crd["spec"] |= {"group": "karpenter.sh", "names": {"kind": "NodePool"}}
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = {"x-kubernetes-preserve-unknown-fields": True}
    project.write("crds/pools.yaml", yaml.safe_dump(crd)).write(SETTINGS, "crds: [crds]")
    assert project.build().findings == []
    project.append(POOLS, "node_pool: {spec: {template: {spec: {taints: [7]}}}}", 8)
    assert project.marked(project.finding("invalid-value")) == "7"


def with_every_built_in_object(project):
    project.append(POOLS, "capacity_type: reserved\ncapacity_reservation_ids: [cr-1]\nweight: 5", 8)
    project.append(POOLS, "ami_selector_tags: {team: ci}\nextra_labels: {acme.dev/tier: fast}", 8)
    project.append(CLUSTERS, "gke: {modules: [tpu], nodepools: {provisioner: none}, link_scan: {image: jax}}")
    project.replace(CLUSTERS, "  east:\n", "  east:\n    modules: [pools, cpu]\n    arc: {delivery: flux}\n")
    scan = "engine: none, instance_type: ct5p-hightpu-4t, tpu_topology: 2x2x4, link_scan: {workload: jobset}"
    project.write("defs/tpu/scan.yaml", f"runner: {{name: scan, {scan}}}")
    ray = "engine: ray, instance_type: t4g.2xlarge, vcpu: 1, memory: 1Gi, max_runners: 1, ray: {image: ray}"
    return project.write("defs/cpu/ray.yaml", f"runner: {{name: ray, {ray}}}")


def test_built_in_output_keeps_to_the_rules_that_it_is_spared(project):
    built = with_every_built_in_object(project).build()
    files = [(path, text) for cluster in built.files.values() for path, text in cluster.items()]
    files += [(path, data.decode()) for path, data in Sandbox(ROOT / "out").snapshot().items()]
    documents = [one for path, text in files if path.endswith(".yaml") for one in load_all(text) if "kind" in one]
    assert {one["kind"] for one in documents} >= {"NodePool", "EC2NodeClass", "HelmRelease", "JobSet", "RayCluster"}
    assert [finding for one in documents for finding in findings_of(one)] == []


def imports(project):
    return project.run("validate", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.split()


def test_the_library_is_loaded_only_for_what_a_rule_could_refuse(project):
    assert "cel.cel" not in imports(with_every_built_in_object(project))
    loaded = imports(project.append(POOLS, "node_class: {spec: {tags: {team: ci}}}", 8))
    assert "cel.cel" in loaded
    assert "prompt_toolkit" not in loaded  # only the library's command line needs it
