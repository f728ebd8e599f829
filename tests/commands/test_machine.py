import os
import shutil
import subprocess

import pytest

from fleetgen.errors import FleetgenError, UsageError
from fleetgen.model.cpuset import parse_cpulist
from fleetgen.project.machines import find_machine
from tests.support import needs
from tests.support.sandbox import Sandbox

BOX = "defs/pools/box.yaml"
MIB = 2**20


def topo(name):
    return needs.shared(f"data/topo/{name}.txt")


@pytest.mark.parametrize(("name", "gpus"), [("dgx-a100", 8), ("one-h100", 1), ("p4d.24xlarge", 8)])
def test_the_def_of_a_new_machine_validates_once_its_memory_is_filled_in(project, name, gpus):
    printed = project.run("machine", "box", "--from-topo", topo(name)).stdout

    assert "cannot tell memory" in printed
    assert "memory" in project.write(BOX, printed).finding("missing-key").message
    assert project.replace(BOX, "# fill this in", "1Ti").findings() == []
    assert find_machine("box", project.root).accelerators == gpus


def test_the_def_of_a_catalogue_type_validates_as_it_stands_and_makes_auto_work(project):
    table = (
        topo("p4d.24xlarge").read_text().replace("0-23,48-71", "0-47,96-143").replace("24-47,72-95", "48-95,144-191")
    )
    printed = project.run("machine", "p5.48xlarge", "--from-topo", "-", input=table.expandtabs()).stdout

    assert project.write(BOX, printed).findings() == []
    machine = project.json("machine", "p5.48xlarge")["machine"]
    assert machine["auto_affinity"][4] == "48-59,144-155"
    assert machine["defined_at"].startswith(BOX)


def test_a_cut_off_table_is_refused_and_with_lscpu_gives_every_cpu(project):
    nodes = "".join(f"NUMA node{n} CPU(s): {','.join(map(str, range(n, 208, 2)))}\n" for n in (0, 1))
    lscpu = f"Architecture: x86_64\nCPU(s): 208\nOn-line CPU(s) list: 0-207\nThread(s) per core: 2\n{nodes}"
    call = ["machine", "box", "--from-topo"]
    assert "--lscpu FILE" in project.run(*call, topo("cut-off"), status=2).stderr

    printed = project.write("lscpu.txt", lscpu).run(*call, topo("cut-off"), "--lscpu", "lscpu.txt").stdout
    assert project.run(*call, "-", input=topo("cut-off").read_text() + lscpu).stdout == printed
    assert project.write(BOX, printed.replace("# fill this in", "1Ti")).findings() == []
    shares = [set(map(int, cpus.split(","))) for cpus in project.json("machine", "box")["machine"]["auto_affinity"]]
    assert [len(cpus) for cpus in shares] == [26] * 8
    assert shares[4] == {*range(1, 27, 2), *range(105, 131, 2)}


def test_this_machines_own_lscpu_is_read(project):
    if not shutil.which("lscpu"):
        needs.lacking("needs lscpu")
    lscpu = subprocess.check_output(["lscpu"], text=True, env=os.environ | {"LC_ALL": "C"})
    table = f"\tGPU0\tCPU Affinity\tNUMA Affinity\nGPU0\t X \t{min(os.sched_getaffinity(0))}\tN/A\n"

    found = project.write("both.txt", table + lscpu).json("machine", "box", "--from-topo", "both.txt")["machine"]

    assert found["vcpu"] >= os.cpu_count()
    assert os.sched_getaffinity(0) <= {cpu for node in found["numa"] for cpu in parse_cpulist(node["cpus"])}


def test_a_def_can_be_had_as_json_from_a_file_that_windows_saved(project):
    project.write("topo.txt", topo("one-h100").read_text().replace("\n", "\r\n").encode("utf-16"))

    found = project.json("machine", "box", "--from-topo", "topo.txt")

    assert found["machine"]["numa"] == [{"cpus": "0-15", "accelerators": [0]}]
    assert found["missing"] == ["memory"]


def test_a_catalogue_machine_is_shown_outside_a_project(tmp_path):
    nowhere = Sandbox(tmp_path)

    lines = [line.split() for line in nowhere.run("machine", "p5.48xlarge").stdout.splitlines()]
    machine = nowhere.json("machine", "p5.48xlarge")["machine"]

    assert ["memory", "2048Gi", "-157287Mi", "-1355Mi", "-100Mi", "1938410Mi"] in lines
    assert ["1", "96", "unknown", "4-7"] in lines
    assert (machine["allocatable"]["cpu"], machine["allocatable"]["memory"]) == (191450, 1938410 * MIB)


def test_a_platform_can_be_chosen_and_its_deductions_add_up(tmp_path):
    machine = Sandbox(tmp_path).json("machine", "m5.large", "--platform", "eks")["machine"]

    held = {name: part["memory"] for name, part in machine["deductions"].items()}
    assert (machine["model"], held["reserved"], held["eviction"]) == ("eks", 574 * MIB, 100 * MIB)
    assert machine["capacity"]["memory"] - sum(held.values()) == machine["allocatable"]["memory"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["p5.48xlarg"], 'did you mean "p5.48xlarge"'),
        (["box", "--from-topo", "absent.txt"], "cannot read absent.txt"),
        (["box", "--from-topo", "clusters.yaml"], "clusters.yaml: there is no header"),
        (["box", "--lscpu", "clusters.yaml"], "add --from-topo"),
        (["box", "--from-topo", "-", "--lscpu", "clusters.yaml"], "clusters.yaml: the output of lscpu has no line"),
        (["my box", "--from-topo", "clusters.yaml"], "the machine's name"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(project, arguments, complaint):
    assert complaint in project.run("machine", *arguments, status=2).stderr


def test_a_scan_knows_the_projects_machines(project, tmp_path):
    project.write(BOX, "machine: {name: box, vcpu: 8, memory: 8Gi, accelerators: {count: 3}}")
    plan = ["scan", "plan", "--instance-type", "box"]

    project.run(*plan, "-C", project.root, cwd=tmp_path)
    project.run(*plan, cwd=tmp_path, status=2)


def test_a_faulty_def_is_not_passed_over_for_the_catalogue(project, tmp_path):
    project.write(BOX, "machine: {name: p5.48xlarge, vcpu: many}")

    with pytest.raises(FleetgenError, match="has errors"):
        find_machine("p5.48xlarge", project.root)
    with pytest.raises(UsageError, match="no clusters"):
        find_machine("p5.48xlarge", tmp_path)
