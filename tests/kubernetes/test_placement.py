"""Counts that the real scheduler gives, for where it is not at hand."""

import pytest

from tests.support.drafts import HOST, ZONE, Draft, add, pod_affinity, prediction, spread

HEAD = {"matchLabels": {"ray.io/node-type": "head"}}
HEAD_AND_WORKERS = {"matchLabels": {"ray.io/cluster": "ci"}}


def on_four_nodes(mode):
    """Each holds three runners. h1 to h3 share a zone."""
    draft = Draft(mode, instance_type="c7i.4xlarge", vcpu=4, memory="4Gi", max_runners="auto")
    draft.pools["c7i"] = [{"type": "c7i.4xlarge"}]
    draft.cluster["inventory"] = [
        {"instance_type": "c7i.4xlarge", "hosts": hosts, "location": {"zone": zone}}
        for hosts, zone in [("h[1-3]", "us-east-2a"), ("h4", "us-east-2b")]
    ]
    return draft


@pytest.mark.parametrize(
    ("piece", "head", "holds"),
    [
        (pod_affinity("podAffinity", ZONE, selector=HEAD), "h1", 9),
        (pod_affinity("podAffinity", ZONE, selector=HEAD), "h4", 3),
        (pod_affinity("podAffinity", ZONE, selector=HEAD_AND_WORKERS), "h4", 3),
        (pod_affinity("podAffinity", ZONE), "h4", 9),
        (spread(ZONE, labelSelector=HEAD_AND_WORKERS), "h1", 6),
        (spread(ZONE, labelSelector=HEAD_AND_WORKERS), "h4", 8),
        (spread(ZONE), "h4", 7),
    ],
)
def test_the_ray_head_counts_for_the_affinity_and_spread_that_select_it(tmp_path, piece, head, holds):
    draft = on_four_nodes("ray")
    add(draft.cluster, {"ray": {"head": {"node_fleet": "c7i", "pod": {"spec": {"nodeSelector": {HOST: head}}}}}})
    draft.write("work", "pod", piece)
    assert prediction(draft.save(tmp_path).build())[1] == holds


def test_a_head_whose_zone_is_not_stated_keeps_its_workers_out_of_none(tmp_path):
    draft = on_four_nodes("ray")
    draft.pools["control"] = [{"type": "m7i.xlarge"}]
    add(draft.cluster, {"ray": {"head": {"node_fleet": "control"}}})
    add(draft.cluster, {"inventory": [{"instance_type": "m7i.xlarge", "nodes": 1}]})
    draft.write("work", "pod", pod_affinity("podAffinity", ZONE, selector=HEAD_AND_WORKERS))
    assert prediction(draft.save(tmp_path).build())[1] == 9


@pytest.mark.parametrize(("effect", "is_refused"), [("NoExecute", True), ("NoSchedule", False)])
def test_a_job_pod_that_is_bound_by_name_has_to_tolerate_only_what_evicts(tmp_path, effect, is_refused):
    draft, taint = on_four_nodes("kubernetes"), {"key": "dedicated", "value": "ci", "effect": effect}
    draft.pools["c7i"][0]["node_pool"] = {"spec": {"template": {"spec": {"taints": [taint]}}}}
    draft.write("runner", "values", {"tolerations": [taint]})
    errors = [(one.rule, one.message) for one in draft.save(tmp_path).findings() if one.is_error]
    message = "the job pod cannot run on c7i-4xlarge: it does not tolerate the nodes' taint dedicated"
    assert errors == [("no-pool", message)] * is_refused

    draft.write("work", "pod", {"tolerations": [taint]})
    assert not draft.save(tmp_path).build().has_errors
