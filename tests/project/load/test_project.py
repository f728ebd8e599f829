import email
import shutil

import pytest

from tests.support import needs
from tests.support.sandbox import ARM, CLUSTERS, POOLS, SETTINGS

SPARE = "runner: {name: spare, instance_type: t4g.2xlarge, vcpu: 1, memory: 1Gi}\n"


@pytest.mark.parametrize("name", ["defs/spare.yaml", "defs/gpu/spare.YML", "defs/gpu/more/caf\xe9 bar.yml"])
def test_defs_are_found_loose_nested_and_as_yml(project, name):
    assert "values/spare.yaml" in project.write(name, SPARE).files("west")


def test_the_star_of_defs_is_the_module(project):
    for module in ("cpu", "gpu", "pools"):
        shutil.move(project.root / "defs" / module, project.root / f"m-{module}" / "shapes")
    files = project.write(SETTINGS, "defs: ./m-*/shapes/").files("west")
    assert "manifests/gpu/job-pod-h100.yaml" in files
    assert "values/arm.yaml" not in files


def test_missing_defs_are_an_error_and_not_an_empty_fleet(project):
    shutil.rmtree(project.root / "defs")
    assert "no defs" in project.finding("missing-key").message


def test_a_cluster_with_nothing_under_it_is_still_a_cluster(project):
    assert "values/arm.yaml" in project.append(CLUSTERS, "north:").files("north")


@pytest.mark.parametrize(
    "setting",
    ["out: .", "out: ..", "out: /tmp/out", "out: defs", "out: defs/x", "out: .git/x", "defs: ../*", "templates: /etc"],
)
def test_folders_stay_inside_the_project_and_apart(project, setting):
    assert project.write(SETTINGS, setting).finding("invalid-value").origin[:2] == (SETTINGS, 1)


@pytest.mark.parametrize("link", ["defs/cpu/x.yaml", "templates/x.j2", "defs/cpu/folder", "out"])
def test_a_link_that_leaves_the_project_is_refused_unread(project, tmp_path, link):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "x.yaml").write_text("private: words")
    (project.root / link).parent.mkdir(exist_ok=True)
    (project.root / link).symlink_to(tmp_path / "outside" / ("x.yaml" if "." in link else ""))
    shown = project.run("generate", status=1).stdout
    assert "outside the project" in shown
    assert "private" not in shown


def test_a_script_is_embedded_as_it_is(project):
    project.write("defs/pools/up.sh", b"#!/bin/sh\r\necho '{{ x }}'\r\n--==BOUNDARY==\r\n")
    project.append(POOLS, "user_data_script: up.sh", 8)
    user_data = project.documents("west", "manifests/pools/pool-p5-48xlarge.yaml")[1]["spec"]["userData"]
    parts = email.message_from_string(user_data).get_payload()
    assert parts[1].get_payload() == "#!/bin/sh\necho '{{ x }}'\n--==BOUNDARY==\n"


@pytest.mark.parametrize("name", ["nowhere.sh", "../../../outside.sh", "/etc/hostname", "../../.git/config", "."])
def test_a_script_must_be_a_file_of_the_project(project, tmp_path, name):
    (tmp_path / "outside.sh").write_text("echo")
    project.write(".git/config", "[core]").append(POOLS, f"user_data_script: {name}", 8)
    assert project.marked(project.finding("invalid-value")) == name


def test_a_machine_def_overrides_only_the_keys_given(project):
    project.write("defs/cpu/m.yaml", "machine: {name: p5.48xlarge, max_pods: 2}")
    machine = project.build().runner("h100", "west").machine
    assert (machine.max_pods, machine.vcpu, len(machine.numa)) == (2, 192, 2)


@pytest.mark.parametrize(
    ("keys", "rule"),
    [
        ("vcpu: 8", "missing-key"),
        ("vcpu: 9000, memory: 1Gi", "input-limit"),
        ("vcpu: 8, memory: 1Gi, numa: 3", "invalid-value"),
        ("vcpu: 8, memory: 1Gi, numa: [{cpus: 0-4}, {cpus: 4-7}]", "invalid-value"),
        ("vcpu: 8, memory: 1Gi, numa: [{cpus: 0-8}]", "invalid-value"),
        ("vcpu: 8, memory: 1Gi, accelerators: {count: 2}, numa: [{cpus: 0-7, accelerators: [0]}]", "invalid-value"),
    ],
)
def test_a_machine_that_cannot_exist_is_reported_once(project, keys, rule):
    project.write("defs/m.yaml", f"machine: {{name: box, {keys}}}").replace(ARM, "t4g.2xlarge", "box")
    assert project.finding(rule).origin.file == "defs/m.yaml"


def test_a_sites_crd_replaces_the_built_in_one(project):
    project.append(POOLS, "node_pool: {spec: {shiny: 3}}", 8)
    assert project.rules() == ["unknown-key"]
    crd = needs.shared("data/crds/nodepools.yaml").read_text()
    field = " " * 16 + "weight:\n"
    project.write("crds/pools.yaml", crd.replace(field, " " * 16 + "shiny: {type: string}\n" + field).encode())
    project.write(SETTINGS, "crds: [crds]")
    assert project.documents("west", "manifests/pools/pool-p5-48xlarge.yaml")[0]["spec"]["shiny"] == "3"


def test_a_file_that_holds_no_crd_is_reported_at_its_entry(project):
    assert project.marked(project.write(SETTINGS, f"crds: [{ARM}]").finding("invalid-value")) == ARM


def test_a_slip_in_a_layers_name_leaves_what_is_over_it_unjudged(project):
    assert '"defaults"' in project.write(SETTINGS, "default: {}").finding("unknown-key").hint


def test_a_def_that_cannot_be_read_leaves_only_its_own_clusters_incomplete(project):
    clusters = project.write(ARM, "runner: [").build().clusters
    assert (clusters["east"].complete, clusters["west"].complete) == (False, True)
