"""Which hosts a report blames, misses, and tells the operator to take out."""

import json

import pytest

from tests.support.sandbox import CLUSTERS, H100


def node(host, speed=360, kind="H100", **more):
    links = [{"a": [a], "b": [b], "status": "ok", "bandwidth": speed} for a in range(4) for b in range(a + 1, 4)]
    devices = [{"chip": [gpu], "host": host, "kind": kind} for gpu in range(4)]
    return {"status": "ok", "backend": "gpu", "gpus": 4, "host": host, "devices": devices, "links": links} | more


def bad_slice(scanned, *links):
    devices = [{"chip": [x, y], "host": f"tpu-{y // 2}"} for x in range(2) for y in range(4)]
    return scanned(dict.fromkeys(links, "corrupt")) | {"hosts": 2, "host": "tpu-0", "devices": devices}


@pytest.fixture
def report(scan, tmp_path):
    def of(*results, options=""):
        files = [tmp_path / f"{number}.json" for number in range(len(results))]
        for file, result in zip(files, results, strict=True):
            file.write_text(json.dumps(result))
        return scan(f"report {options}", *files)

    return of


@pytest.mark.parametrize(
    ("others", "status"),
    [
        ([node("n2"), node("n3")], 1),
        ([node("n2"), node("n3", 21), node("n4", 22)], 1),
        ([node("n2", 29)], 0),
        ([node("n2", kind="B200")], 0),
        ([node("n2", payload_mib=1024)], 0),
        ([node("n2", backend="cpu")], 0),
    ],
)
def test_a_node_that_is_slow_on_every_link_fails_beside_like_nodes(report, others, status):
    found = report(node("n1", 21), *others)
    assert (found.status, "kubectl cordon n1" in found.out, "cordon n2" in found.out) == (status, bool(status), False)


def test_a_scans_own_threshold_holds_among_its_peers_too(report):
    assert report(node("n1", 200, slow_fraction=0.5), node("n2")).status == 0


@pytest.mark.parametrize(
    ("links", "hosts"),
    [(["0,2-0,3"], ["tpu-1"]), (["0,1-0,2"], ["tpu-0", "tpu-1"]), (["0,1-0,2", "0,2-0,3", "0,2-1,2"], ["tpu-1"])],
)
def test_a_slice_blames_the_hosts_of_its_bad_links_and_not_its_leader(report, scanned, links, hosts):
    data = json.loads(report(bad_slice(scanned, *links), options="--format json").out)
    assert (data["bad_hosts"], data["commands"]) == (hosts, [f"kubectl cordon {host}" for host in hosts])


@pytest.mark.parametrize(("scheduler", "command"), [("slurm", "NodeName=n1 State=DRAIN"), ("pbs", "pbsnodes -o")])
def test_the_command_is_that_of_the_scheduler_that_ran_the_scan(report, scheduler, command):
    said = report(node("n1", 21, scheduler=scheduler), node("n2")).out
    assert (command in said, "kubectl" in said) == (True, False)


def test_no_command_is_printed_for_a_mended_host_or_an_odd_name(report):
    mended = node("n1", 21, started="2027-01-01"), node("n1", started="2027-01-02")
    assert "cordon" not in report(*mended, node("--all; reboot", 21), node("n2")).out


def test_the_inventorys_hosts_without_a_result_are_listed(report, project):
    project.append(H100, "link_scan: {image: jax}").replace(CLUSTERS, "nodes: 4", "hosts: 'n[1-4]'")
    project.replace(CLUSTERS, "nodes: 2", "hosts: 'm[1-2]'")
    said = report(node("n1"), node("n3"), node("m1"), options=f"-C {project.root}").out
    assert "No result from n2, n4 and m2." in said


def test_a_pod_that_logged_no_result_is_listed(scan, tmp_path):
    (tmp_path / "log").write_text(f"[pod/a/scan] {json.dumps(node('n1'))}\n[pod/b/scan] exec format error\n")
    assert "No result from pod/b/scan." in scan("report", tmp_path / "log").out
