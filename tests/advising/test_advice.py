"""Advice against an exhaustive search, and against what `cost` and `simulate` say once it is taken."""

import math
import re
from itertools import product
from random import Random

import pytest
import yaml

from fleetgen.advising.machines import drawbacks, replacements
from fleetgen.costs import tables
from fleetgen.hardware import catalogue
from tests.support.priced import MANAGED, POOL, answer, priced, with_trace
from tests.support.sandbox import CLUSTERS

WASTEFUL = {"vcpu": 9, "max_runners": 40}
WEST = "  west: {region: us-west-1, arc-runners: {runner_group: west}}\ndefaults:"
DIVISIONS = {1: ["0"], 2: ["01", "0 1"], 3: ["012", "0 12", "1 02", "2 01", "0 1 2"]}


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    """For each type that is not throttled or bare metal: the price of a month, and the CPU and memory that are free."""
    project = priced(tmp_path_factory.mktemp("nodes"), {"vcpu": "100m", "memory": "64Mi"})
    names = [
        name
        for name in tables.names("ec2")
        if re.fullmatch(r"[cmrxzi][0-9][a-z]*\.[0-9]*x?large", name)
        and (machine := catalogue.find(name))
        and machine.arch == "amd64"
        and not catalogue.is_missing_from("us-east-1", name)
    ]
    fleet = {"name": "c7i", "instances": [{"type": name} for name in names]}
    fits = answer(project.write("defs/ci/pool.yaml", yaml.safe_dump({"fleet": fleet})), "capacity")["fits"]
    found = []
    for fit in fits:
        disk = math.ceil((30 + 4 * catalogue.find(fit["instance_type"]).vcpu) / 0.85 / 50) * 50
        month = tables.figures("ec2", fit["instance_type"])["us-east-1"] * 730 + disk * 0.08
        found.append((month, fit["free"]["cpu"], fit["free"]["memory"]))
    return found


def cheapest(runners, nodes):
    def month(group, price, cpu, memory):
        counts = [min(cpu // (one["vcpu"] * 1000), memory // (int(one["memory"][:-2]) << 30)) for one in group]
        needed = (
            sum(one["max_runners"] / count for one, count in zip(group, counts, strict=True)) if all(counts) else 1e9
        )
        return price * math.ceil(needed - 1e-9)

    return min(
        sum(min(month([runners[int(index)] for index in group], *node) for node in nodes) for group in division.split())
        for division in DIVISIONS[len(runners)]
    )


def taken(project, *options):
    """Takes the advice, and checks that it keeps its promises."""
    before = answer(project, "cost")["clusters"]
    advice = answer(project, "advise", "--write", *options)
    project.call("validate", "--strict")
    after = answer(project, "cost")["clusters"]
    if "--trace" not in options and all(cluster["cap_month"] for cluster in before):
        saved = sum(old["cap_month"] - new["cap_month"] for old, new in zip(before, after, strict=True))
        assert advice["saving"]["cap_month"] == pytest.approx(saved)
        assert sum(piece["saving"]["cap_month"] for piece in advice["advice"]) == pytest.approx(saved, 0.02, 1e-6)
    if "--shrink" not in options:
        assert answer(project, "advise", *options)["advice"] == []
    return advice


@pytest.mark.parametrize("seed", range(12))
def test_advice_is_within_two_percent_of_an_exhaustive_search(tmp_path, nodes, seed):
    chance = Random(seed)
    runners = [
        {"vcpu": chance.randint(1, 14), "memory": f"{chance.randint(1, 26)}Gi", "max_runners": chance.randint(1, 60)}
        for _ in range(chance.randint(1, 3))
    ]
    project = priced(tmp_path, *runners, pool={"type": "c7i.4xlarge"})
    taken(project)
    assert answer(project, "cost")["clusters"][0]["cap_month"] == pytest.approx(cheapest(runners, nodes), 0.02)


def test_another_vendor_or_an_older_generation_is_said_or_avoided(tmp_path):
    [piece] = answer(priced(tmp_path, WASTEFUL), "advise")["advice"]
    assert [text.split()[3] for text in piece["runners"][0]["drawbacks"]] == ["AMD's,", "an"]
    [piece] = taken(priced(tmp_path, WASTEFUL), "--same-cpu")["advice"]
    assert piece["runners"][0]["drawbacks"] == []
    assert re.match(r"c[78]i\.", piece["runners"][0]["changes"]["instance_type"][1])


def test_comments_stay_and_the_new_fleet_is_like_the_old(tmp_path):
    pool = POOL | {"capacity_type": "spot", "extra_labels": {"team": "ci"}}
    project = priced(tmp_path, WASTEFUL, pool=pool).replace("defs/ci/r.yaml", "vcpu: 9", "vcpu: 9  # for the linker")
    old = project.read("defs/ci/pool.yaml")
    [piece] = taken(project)["advice"]
    new, fallback = yaml.safe_load(project.read(f"defs/ci/{piece['new_fleet']}.yaml"))["fleet"]["instances"]
    assert (new["capacity_type"], new["extra_labels"], fallback) == ("spot", {"team": "ci"}, pool | {"weight": 90})
    assert "vcpu: 9  # for the linker" in project.read("defs/ci/r.yaml")
    assert project.read("defs/ci/pool.yaml") == old


def test_nothing_is_written_unasked(tmp_path):
    project = priced(tmp_path, WASTEFUL)
    before = project.snapshot()
    assert project.call("advise").stdout.startswith("With changes to 1 runner, a month costs $")
    assert project.snapshot() == before


def test_a_type_has_to_be_offered_in_every_region(tmp_path):
    project = priced(tmp_path, WASTEFUL).replace(CLUSTERS, "defaults:", WEST)
    [piece] = taken(project)["advice"]
    assert piece["runners"][0]["clusters"] == ["east", "west"]


def test_with_a_cluster_the_others_keep_their_output(tmp_path):
    project = priced(tmp_path, WASTEFUL).replace(CLUSTERS, "defaults:", WEST)
    west = project.files("west")
    assert taken(project, "--cluster", "east")["advice"]
    assert project.files("west") == west


def test_daemonsets_count_and_their_room_is_exact(tmp_path):
    project = priced(tmp_path, WASTEFUL)
    room = {one["resource"]: one["amount"] for one in taken(project)["room"]}
    held = answer(project, "cost")["runners"][0]["per_node"]
    for cpu, count in ((room["cpu"], held), (room["cpu"] + 1, held - 1)):
        project.call("set", "--cluster", "east", f"nodepools.daemonsets.cpu={cpu}m")
        assert answer(project, "cost")["runners"][0]["per_node"] == count


def test_a_size_shrinks_only_if_it_may_and_only_as_far_as_needed(tmp_path):
    selector = {"karpenter.k8s.aws/instance-size": "4xlarge"}
    project = priced(tmp_path, {"vcpu": 8, "max_runners": 2, "node_selector": selector})
    assert answer(project, "advise", "--shrink", "10%", "--same-cpu")["advice"] == []  # its CPUs have to stay whole
    [piece] = taken(project, "--shrink", "20%", "--same-cpu")["advice"]
    assert (piece["runners"][0]["changes"]["vcpu"], piece["new_fleet"]) == (["8", "7"], None)


def test_what_the_rules_refuse_is_not_advised(tmp_path):
    project = priced(tmp_path, WASTEFUL)
    project.write(
        "fleetgen.yaml", "checks: [{id: intel, assert: \"'c7i' in runner.instance_type\", message: Only c7i.}]"
    )
    advice = taken(project)
    assert advice["advice"] == []
    assert "r stays as it is. With cheaper nodes: Only c7i." in advice["notes"][0]


@pytest.mark.parametrize(
    "settings",
    [
        {"inventory": [{"instance_type": "c7i.4xlarge", "nodes": 40}]},
        {"pool": POOL | {"capacity_type": "reserved", "capacity_reservation_ids": ["cr-1"]}},
    ],
)
def test_nodes_that_are_paid_for_stay(tmp_path, settings):
    assert answer(priced(tmp_path, WASTEFUL, **settings), "advise")["advice"] == []


@pytest.mark.parametrize(("name", "region"), [("n2-standard-16", "us-east1"), ("Standard_D16s_v5", "eastus")])
def test_on_managed_nodes_only_the_def_changes(tmp_path, name, region):
    advice = taken(priced(tmp_path, WASTEFUL | {"instance_type": name}, **MANAGED, region=region))
    assert (advice["files"], advice["saving"]["cap_month"] > 0) == (["defs/ci/r.yaml"], True)
    assert "Add node pools" in advice["notes"][0]


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("g5.12xlarge", r"g5\.\d*xlarge"),
        ("m7g.metal", r"[a-z]+\dg\w*\.metal.*"),
        ("g2-standard-24", r"g2-.*"),
        ("Standard_NC24ads_A100_v4", r"Standard_NC\d+ads_A100_v4"),
        ("c7i.4xlarge", r"[cimrxz]\d[a-z]*\.(medium|\d*x?large)"),
    ],
)
def test_a_replacement_has_the_same_architecture_and_accelerator(name, form):
    others = replacements(machine := catalogue.find(name), same_cpu=False)
    assert len(others) > 2
    assert [one.name for one in others if one.arch != machine.arch or not re.fullmatch(form, one.name)] == []


@pytest.mark.parametrize(
    ("old", "new", "count"),
    [("c7i.large", "m8i.large", 0), ("n2-standard-8", "n2d-standard-8", 1), ("Standard_D8as_v5", "Standard_D8s_v4", 2)],
)
def test_drawbacks_in_each_cloud(old, new, count):
    assert len(list(drawbacks(old, new))) == count


def jobs_of(seed, runners="rs", count=500):
    chance = Random(seed)
    return [(chance.randrange(20_000), chance.choice(runners), chance.randrange(60, 900)) for _ in range(count)]


def replayed(project, *options):
    return answer(project, "simulate", "jobs.csv", "--cluster", "east", *options)["scenarios"]


@pytest.mark.parametrize(("seed", "max_wait"), list(product(range(2), [(), ("--max-wait", "5m")])))
def test_with_a_trace_the_saving_is_what_simulate_shows(tmp_path, seed, max_wait):
    project = with_trace(priced(tmp_path, WASTEFUL, {"vcpu": 2, "max_runners": None}), jobs_of(seed))
    [before] = replayed(project)
    advice = taken(project, "--trace", "jobs.csv", *max_wait)
    [after] = replayed(project)
    assert 0 < advice["saving"]["trace"] == pytest.approx(before["cost"] - after["cost"], 1e-5)
    assert max(runner["wait_p95_s"] for runner in after["runners"]) <= 300


@pytest.mark.parametrize("cap", [2, 200])
def test_the_cap_is_the_lowest_that_keeps_waits_short(tmp_path, cap):
    project = with_trace(priced(tmp_path, {"max_runners": cap}), jobs_of(0, "r"))
    [piece] = taken(project, "--trace", "jobs.csv", "--max-wait", "4m")["advice"]
    found = piece["runners"][0]["changes"]["max_runners"][1]
    best, lower = replayed(project, "--set", f"r.max_runners={found - 1}")
    assert best["wait_p95_s"] <= 240 < lower["wait_p95_s"]


def test_a_wait_that_no_cap_can_keep_is_said(tmp_path):
    project = with_trace(priced(tmp_path), [(hour * 3600, "r", 60) for hour in range(9)])
    advice = answer(project, "advise", "--trace", "jobs.csv", "--max-wait", "10s")
    assert "Jobs of r still wait longer than 10s" in advice["notes"][0]


def test_the_plot_has_a_chart_for_each_runner_with_its_caps(tmp_path):
    project = with_trace(priced(tmp_path, {}, {}), jobs_of(0))
    project.call("advise", "--trace", "jobs.csv", "--max-wait", "5m", "--plot", "caps.svg")
    texts = re.findall(r"<!-- (.*?) -->", project.read("caps.svg"))
    assert {"r", "s", "the longest wait"} <= set(texts)
    assert project.read("caps.svg").count("fill: #2b6a99") > 8


@pytest.mark.parametrize("options", [["--max-wait", "5m"], ["--shrink", "2"], ["--shrink", "nan"], ["--cluster", "b"]])
def test_a_wrong_option_is_refused(tmp_path, options):
    priced(tmp_path).call("advise", *options, status=2)


@pytest.mark.slow
def test_the_real_fleet_keeps_its_two_warnings_and_needs_no_second_advice(real_fleet):
    assert answer(real_fleet, "advise", "--write")["advice"]
    assert real_fleet.rules() == ["numa-fragmentation"] * 2
    assert answer(real_fleet, "advise")["advice"] == []
