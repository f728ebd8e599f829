"""Random edits of a project with a site's templates, judged by an oracle that imports nothing of fleetgen.

The oracle launches every node that a pool can have in a small made-up account, and asks of each what Karpenter asks.
"""

import itertools
import json
import random
import re

import pytest
import yaml

from tests.support.sandbox import ARM, CLUSTERS, POOLS, SETTINGS

ZONE, BOUGHT = "topology.kubernetes.io/zone", "karpenter.sh/capacity-type"
ZONES = ["us-east-2a", "us-east-2b", "us-east-2c"]
A, B = ({"key": key, "effect": "NoSchedule"} for key in "ab")


def in_zones(operator, *zones):
    return [{"key": ZONE, "operator": operator, "values": [ZONES[zone] for zone in zones]}]


def ids(prefix, *lists):
    return [[{"id": f"{prefix}-{number}"} for number in numbers] for numbers in lists]


CHOICES = {
    "weight": [None, 10, 20],
    "limits": [None, {"cpu": 9000}, {"cpu": 8000}],
    "consolidate_after": ["5m", "10m"],
    "expireAfter": [None, "720h", "43200m", "48h", "Never"],
    "terminationGracePeriod": [None, "1h", "60m"],
    "startupTaints": [None, [A, B], [B, A], [A]],
    "requirements": [None, in_zones("In", 0), in_zones("In", 0, 1), in_zones("In", 1, 0), in_zones("NotIn", 2)],
    "capacity_type": ["on-demand", ["spot", "on-demand"], "spot"],
    "reservations": [["cr-0a"], ["cr-0a", "cr-0b"], ["cr-0b", "cr-0a"], ["cr-0b"]],
    "disk": ["100Gi", "102400Mi", "200Gi"],
    "metadataOptions": [None, {"httpTokens": "required"}, {"httpPutResponseHopLimit": 2}],
    "ipPrefixCount": [None, 1],
    "kubelet": [None, {"maxPods": 30}, {"maxPods": 31}],
    "subnetSelectorTerms": ids("subnet", [1], [1, 2], [2, 1], [2]),
    "securityGroupSelectorTerms": ids("sg", [1], [1, 2], [2, 1]),
    "amiSelectorTerms": [[{"alias": "al2023@latest"}], [{"alias": "al2023@v20260101"}]],
    "cache": [True, False],
    "script": ["true", "true # why"],
    "pool template": ["", "{# a note #}", "  annotations: {owner: a}", "  annotations: {owner: b}"],
    "kubelet template": ["", "      containerLogMaxFiles: 5", "      containerLogMaxFiles: 5 # why"],
    "values template": ["", "# a note", "annotations: {cap: {{ runner.max_runners | string }}}"],
    "output": ["a", "b", "{{ runners | length | string }}"],
    "max_runners": [20, "'20'", 10],
    "memory": ["24Gi", "24576Mi", "20Gi"],
}


def write(project, plain, chosen):
    def given(*keys):
        return {key: chosen[key] for key in keys if chosen[key] is not None}

    template = given("expireAfter", "terminationGracePeriod", "startupTaints", "requirements")
    selectors = ("subnetSelectorTerms", "securityGroupSelectorTerms", "amiSelectorTerms")
    nodepools = {
        "cpu_consolidate_after": chosen["consolidate_after"],
        "node_pool": {"spec": given("weight", "limits") | {"template": {"spec": template}}},
        "node_class": {"spec": given("metadataOptions", "ipPrefixCount", "kubelet", *selectors)},
    }
    clusters = yaml.safe_load(plain[CLUSTERS])
    del clusters["clusters"]["west"]
    clusters["clusters"]["east"] |= {"nodepools": nodepools, "modules": ["pools", "cpu"] + ["cache"] * chosen["cache"]}
    pools = yaml.safe_load(plain[POOLS])
    pools["fleets"][1]["instances"][0] |= {"node_disk_size": chosen["disk"], "capacity_type": chosen["capacity_type"]}
    reserved = {"capacity_type": "reserved", "capacity_reservation_ids": chosen["reservations"]}
    pools["fleets"][2]["instances"][0] |= reserved | {"user_data_script": "../../boot.sh"}
    project.write(CLUSTERS, json.dumps(clusters)).write(POOLS, json.dumps(pools))
    project.write(ARM, plain[ARM].replace("20", str(chosen["max_runners"])).replace("24Gi", chosen["memory"]))
    project.write("boot.sh", f"#!/bin/sh\n{chosen['script']}\n")
    label = '{% if "cache" in cluster.modules and pool.type[0] == "m" %}\n        cache: warm\n{% endif %}'
    project.extend(
        "karpenter/node-pool.yaml.j2", metadata=chosen["pool template"], node_labels="{{ super() }}\n" + label
    )
    project.extend("karpenter/node-config.yaml.j2", kubelet=chosen["kubelet template"])
    project.extend("arc/values.yaml.j2", values=chosen["values template"])
    project.output(f"{{apiVersion: v1, kind: ConfigMap, metadata: {{name: site}}, data: {{k: {chosen['output']} }}}}")
    project.append(SETTINGS, "external_modules: [cache]", indent=0)


def objects(files):
    """Amounts of memory are in one unit, as the API server keeps them."""
    texts = {
        path: re.sub(r"(\d+)Gi\b", lambda found: f"{int(found[1]) * 1024}Mi", text) for path, text in files.items()
    }
    return {path: list(yaml.load_all(text, yaml.CSafeLoader)) for path, text in texts.items()}


def hashed(value):
    if isinstance(value, list):
        return frozenset(map(hashed, value))
    return frozenset((k, hashed(v)) for k, v in value.items() if v != "") if isinstance(value, dict) else value


def hashes(pool, node_class):
    template = pool["spec"]["template"]
    spec = {"expireAfter": "720h"} | template["spec"] | {"requirements": ""}
    for key in ("expireAfter", "terminationGracePeriod"):
        spec[key] = re.sub(r"(\d+)h", lambda found: f"{int(found[1]) * 60}m", spec.get(key, ""))
    machine = {key: value for key, value in node_class["spec"].items() if not re.search("Terms|ipPrefixCount", key)}
    options = {"httpTokens": "required", "httpPutResponseHopLimit": 1} | machine.get("metadataOptions", {})
    return hashed(template | {"spec": spec}), hashed(machine | {"metadataOptions": options})


def nodes(pool, node_class):
    """Every node that may be launched, and so every one that Karpenter leaves alone."""
    spec, requirements = node_class["spec"], pool["spec"]["template"]["spec"]["requirements"]

    def allowed(key, values):
        own = [one for one in requirements if one["key"] == key]
        return [v for v in values if all((v in one["values"]) == (one["operator"] == "In") for one in own)]

    reservations = [term["id"] for term in spec.get("capacityReservationSelectorTerms", [])]
    bought = allowed(BOUGHT, ["spot", "on-demand"]) + reservations * len(allowed(BOUGHT, ["reserved"]))
    subnets = [term["id"] for term in spec["subnetSelectorTerms"]]
    same = (hashes(pool, node_class), hashed(spec["securityGroupSelectorTerms"]), hashed(spec["amiSelectorTerms"]))
    return set(itertools.product(allowed(ZONE, ZONES), bought, subnets, [same]))


def drifting(before, after):
    pools = (path for path in before if "/pool-" in path)
    return {before[path][0]["metadata"]["name"] for path in pools if nodes(*before[path]) - nodes(*after[path])}


@pytest.mark.slow
def test_diff_misses_no_changed_object_and_names_just_the_pools_that_drift(project, diff):
    (project.root / "defs/gpu/h100.yaml").unlink()
    plain = {name: project.read(name) for name in (CLUSTERS, POOLS, ARM)}
    rng = random.Random(16)
    chosen = {key: values[0] for key, values in CHOICES.items()}
    write(project, plain, chosen)
    after, seen = objects(project.files("east")), set()
    for key in rng.sample([*CHOICES], len(CHOICES)):
        project.commit()
        for edited in (key, *rng.sample([*CHOICES], rng.random() < 0.4)):
            chosen[edited] = rng.choice([one for one in CHOICES[edited] if one != chosen[edited]])
        write(project, plain, chosen)
        before, after = after, objects(project.files("east"))
        report = json.loads(diff(project, form="json"))
        is_empty = not (report["impacts"] or report["changes"] or report["rendered"])
        assert before == after or not is_empty, (key, chosen)
        replaced = {name for one in report["impacts"] if one["kind"] == "replaces-nodes" for name in one["names"]}
        assert replaced == drifting(before, after), (key, chosen)
        seen.add((is_empty, len(replaced)))
    assert seen >= {(False, 0), (False, 1), (False, 3)}
