"""On random projects, the real kube-scheduler starts as many runners as fleetgen predicts, and no more.

Every pod of a runner is submitted, one runner after another. The scheduler is left to itself, except that:

- with a pod affinity, the first pod is steered to each place in turn, and the best place counts;
- in `kubernetes` mode, a runner whose node refuses its job ends, and later runners are steered to the other nodes;
- a Ray head without a fleet is steered to a node outside the inventory.

Where the count would depend on scoring (see random_projects.py), the claim is weaker: the predicted number start, and
no more, if each runner pod is sent to the node of its job.
"""

import functools
import tempfile
from collections import Counter
from itertools import islice, product
from random import Random

import pytest

from tests.cluster.random_projects import CONSTRAINTS, LEVELS, ONLY_IN, RandomProject
from tests.support.deployment import Deployment, published_figures
from tests.support.drafts import CLUSTER, MODES, RUNNER, Draft, prediction
from tests.support.scheduling import trial_on

pytestmark = pytest.mark.slow
SEEDS = range(235)
NO_NODE = {"no-pool", "does-not-fit", "unknown-location"}


def predicted(project, built, instance_type=None):
    if any(finding.rule in NO_NODE for finding in built.findings):
        return 0
    per_node, holds = prediction(built)
    return holds if project.has_inventory else per_node.get(instance_type or project.type, 0) * project.bare_nodes


@pytest.mark.parametrize("seed", SEEDS)
def test_as_many_runners_start_as_predicted(plane, tmp_path, seed):
    project = RandomProject(seed)
    sandbox = project.save(tmp_path)
    built = sandbox.build()
    errors = {finding.rule for finding in built.findings if finding.is_error}
    assert errors <= NO_NODE | {"over-capacity"}, built.findings
    deployment = Deployment(sandbox, built.files[CLUSTER], CLUSTER, RUNNER)
    with trial_on(plane) as trial:
        deployment.set_up(trial, project.bare_nodes)
        started = len(deployment.fill(trial, together=not project.is_exact))

    cap = project.runner.get("min_runners") or project.runner["max_runners"]
    assert started == predicted(project, built), built.findings
    if cap == "auto":
        assert started == (0 if errors else deployment.cap), built.findings
    else:
        assert bool(errors) == (started < cap), built.findings

    for instance_type in () if errors else project.types[1:]:
        deployment.runner["instance_type"] = instance_type
        with trial_on(plane) as trial:
            deployment.set_up(trial, project.bare_nodes)
            assert len(deployment.fill(trial)) == predicted(project, built, instance_type), instance_type


@pytest.mark.parametrize("seed", range(12))
def test_floors_fit_together_if_the_scheduler_binds_them_all(plane, tmp_path, seed):
    chance = Random(seed)
    mode, is_short = ("none", "dind")[seed % 2], seed // 2 % 2
    size, floor = chance.randrange(1000, 3000), chance.randint(1, 3)
    left = int(published_figures("c7i.4xlarge")["allocatable_cpu_m"]) - floor * size
    shared = {"instance_type": "c7i.4xlarge", "memory": "1Gi"}
    draft = Draft(mode, **shared, vcpu=f"{size}m", min_runners=floor, max_runners=floor)
    other = shared | {"name": "other", "vcpu": f"{left // 2 + is_short}m", "min_runners": 2, "max_runners": 2}
    draft.files["defs/ci/other.yaml"] = {"runner": other | {"container_mode": mode}}
    draft.pools["c7i"] = [{"type": "c7i.4xlarge"}]
    draft.cluster |= {"inventory": [{"instance_type": "c7i.4xlarge", "nodes": 1}], "oversubscribe": 2}
    sandbox = draft.save(tmp_path)
    built = sandbox.build()
    first, second = (Deployment(sandbox, built.files[CLUSTER], CLUSTER, name) for name in (RUNNER, "other"))
    with trial_on(plane) as trial:
        first.set_up(trial)
        bound = [trial.schedule(pod) for pod in [first.work_pod] * floor + [second.work_pod] * 2]
    assert all(bound) != bool(is_short)
    assert [finding.rule for finding in built.findings] == ([] if all(bound) else ["floors-do-not-fit"])


PORT = {"main": {"ports": [{"containerPort": 80, "hostPort": 8000}]}}


@pytest.mark.parametrize(
    ("mode", "pieces", "count"),
    [
        pytest.param("ray", [("work", "pod", {"hostNetwork": True})], 2, id="KubeRay adds a metrics port"),
        pytest.param("kubernetes", [("work", "pod", PORT), ("runner", "values", PORT)], 0, id="both pods want a port"),
    ],
)
def test_ports_of_the_host_that_no_def_shows(plane, tmp_path, mode, pieces, count):
    draft = Draft(mode, instance_type="c7i.4xlarge", vcpu=4, memory="4Gi", max_runners=1)
    draft.pools["c7i"] = [{"type": "c7i.4xlarge"}]
    draft.cluster["inventory"] = [{"instance_type": "c7i.4xlarge", "nodes": 2}]
    for piece in pieces:
        draft.write(*piece)
    sandbox = draft.save(tmp_path)
    built = sandbox.build()
    deployment = Deployment(sandbox, built.files[CLUSTER], CLUSTER, RUNNER)
    with trial_on(plane) as trial:
        deployment.set_up(trial)
        assert len(deployment.fill(trial)) == count
    assert (0 if built.has_errors else prediction(built)[1]) == count


@functools.cache
def exact_projects():
    return {seed: project for seed in SEEDS if (project := RandomProject(seed)).is_exact}


def test_at_least_200_exact_projects_cover_every_constraint_mode_and_spelling():
    projects = exact_projects().values()
    assert len(projects) >= 200
    in_mode = Counter((kind, project.mode) for project in projects for kind in project.kinds)
    possible = [(kind, mode) for kind in CONSTRAINTS for mode in ONLY_IN.get(kind, MODES)]
    assert [pair for pair in possible if in_mode[pair] < 2] == []

    wanted = {f"{spelling} in {mode}" for spelling, mode in product(["key", "pod", "values", "template"], MODES)}
    wanted -= {"values in ray"}
    wanted |= {f"{kind} by {level}" for kind, level in product(["affinity", "anti-affinity", "spread"], LEVELS)}
    wanted |= {f"{pod} on {fleet}" for pod, fleet in product(["head", "runner pods"], ["control", "main"])}
    wanted |= {f"LimitRange {part}" for part in ("default", "max", "max as default", "min", "pod max")}
    wanted |= {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "several terms", "Karpenter's labels"}
    wanted |= {"NoSchedule", "NoExecute", "PreferNoSchedule", "maxSkew", "minDomains", "nodeTaintsPolicy"}
    wanted |= {f"{relation} with the head" for relation in ("podAffinity", "podAntiAffinity", "spread")}
    wanted |= {"managed nodes", "no inventory", "several types", "a floor"}
    covered = Counter(feature for project in projects for feature in project.covers)
    assert {feature for feature in wanted if covered[feature] < 2} == set()


@functools.cache
def count_for(seed, without=None):
    project = RandomProject(seed, without)
    with tempfile.TemporaryDirectory() as root:
        return predicted(project, project.save(root).build())


@pytest.mark.parametrize("kind", CONSTRAINTS)
def test_leaving_a_constraint_out_changes_at_least_3_of_its_first_16_counts(kind):
    """So fleetgen could not agree with the scheduler by overlooking it."""
    sample = [seed for seed, project in exact_projects().items() if kind in project.kinds][:16]
    changed = (seed for seed in sample if count_for(seed) != count_for(seed, kind))
    assert len(list(islice(changed, 3))) == 3
