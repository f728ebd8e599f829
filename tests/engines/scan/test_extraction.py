"""The pods that each kind of batch object runs at once."""

from types import SimpleNamespace

import pytest

from fleetgen.engines.scan.jobs import extract
from fleetgen.kubernetes.matching import match
from fleetgen.model.labels import HOST_LABEL, only
from tests.support.objects import kubernetes_object
from tests.support.stores import store_of

HOLDERS = {
    "Job": ("batch/v1", lambda job: job),
    "CronJob": ("batch/v1", lambda job: {"jobTemplate": {"spec": job}}),
    "JobSet": ("jobset.x-k8s.io/v1alpha2", lambda job: {"replicatedJobs": [{"template": {"spec": job}}]}),
}


def job(kind="Job", host="n1", image="scan", **fields):
    pod = {"containers": [{"name": "c", "image": image}], "nodeSelector": {HOST_LABEL: host}}
    version, holding = HOLDERS[kind]
    return kubernetes_object(kind, host, "ci", version, spec=holding({"template": {"spec": pod}, **fields}))


def workloads(*objects):
    return list(extract(store_of(*objects), SimpleNamespace(runners=(), location_labels={"host": HOST_LABEL})))


@pytest.mark.parametrize("kind", HOLDERS)
@pytest.mark.parametrize(
    ("fields", "pods"),
    [
        ({}, 1),
        ({"completions": 8}, 1),
        ({"parallelism": 3}, 3),
        ({"parallelism": 3, "completions": 8}, 3),
        ({"parallelism": 8, "completions": 2}, 2),
    ],
)
def test_a_jobs_parallelism_says_how_many_pods_run_at_once(kind, fields, pods):
    assert [one.hosts for one in workloads(job(kind, **fields))] == [pods]


def test_jobs_that_differ_only_in_their_host_are_one_workload():
    found = workloads(job(host="n1"), job(host="n2", image="other"), job(host="n3"))
    hosts = [[n for n in ("n1", "n2", "n3") if match(one.pod.needs, {HOST_LABEL: only(n)}).admits] for one in found]
    assert hosts == [["n1", "n3"], ["n2"]]
