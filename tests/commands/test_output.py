"""What the commands print, and the statuses that they exit with."""

import os
import pty
import subprocess

import pytest

from fleetgen import __version__
from fleetgen.testing import assert_output_matches
from tests.support.sandbox import ARM, H100, POOLS, SMALL, Sandbox

MISSPELT_CLUSTER = """\
error[unknown-cluster]: no cluster is called "wset"
  --> defs/gpu/h100.yaml:9:5
   |
 9 |     wset: 48
   |     ^^^^ west would get the default, 8
   = hint: did you mean "west"?

"""


def on_a_terminal(project, *arguments, stream="stdout", **env):
    leader, follower = pty.openpty()
    project.run(
        *arguments,
        status=None,
        env={"TERM": "xterm", **env},
        capture_output=False,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: follower},
    )
    os.close(follower)
    with open(leader, "rb", buffering=0) as terminal:
        return terminal.read(65536).decode()


def test_a_finding_as_text(project):
    result = project.replace(H100, "west", "wset").run("generate", status=1)
    assert (result.stdout, result.stderr) == (MISSPELT_CLUSTER, "1 error. Nothing was written.\n")


def test_a_finding_as_json(project):
    finding = {"rule": "unknown-cluster", "severity": "error", "message": 'no cluster is called "wset"'}
    finding |= {"hint": 'did you mean "west"?', "file": H100, "line": 9, "column": 5, "clusters": [], "related": []}
    finding |= {"path": "runner.max_runners.wset", "check": "unknown-cluster"}
    assert project.replace(H100, "west", "wset").json("validate", status=1) == {"version": 1, "findings": [finding]}


def test_colour_is_for_terminals_and_obeys_no_color(project):
    project.replace(H100, "west", "wset")
    assert "\x1b[1;31merror" in on_a_terminal(project, "validate")
    assert on_a_terminal(project, "validate", NO_COLOR="1").replace("\r", "") == MISSPELT_CLUSTER


def test_text_from_a_file_cannot_steer_the_terminal(project):
    shown = project.append(ARM, '"\\e[2J\\n::error::x": \u202e').run("validate", status=1).stdout
    assert not {"\x1b", "\u202e"} & set(shown)
    assert "\n::" not in shown


def test_the_project_is_found_upwards_and_paths_start_where_the_user_is(project):
    result = project.replace(H100, "west", "wset").run("validate", status=1, cwd=project.root / "defs")
    assert "--> ../defs/gpu/h100.yaml:9:5" in result.stdout


def test_a_c_locale_and_an_awkward_path_give_the_same_bytes(project, tmp_path):
    files = SMALL | {"defs/cpu/\xe9t\xe9 1.yaml": "# \xe9\n", ARM: SMALL[ARM].rstrip() + "\n          env: {A: \xe9}\n"}
    plain, awkward = Sandbox(tmp_path / "plain", files), Sandbox(tmp_path / "caf\xe9 [1] *", files)
    plain.run("generate")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    project.run("generate", "-C", awkward.root, env=ascii_only)
    assert awkward.snapshot("out") == plain.snapshot("out")
    assert "#" in awkward.run("capacity", env=ascii_only).stdout


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["validate", "-C", "defs"], "no clusters.yaml"),
        (["generate", "--cluster", "wset"], '"west"'),
        (["explain", "h10", "--cluster", "west"], '"h100"'),
        (["show", "--key", "memroy"], '"memory"'),
        (["rules", "uncaped"], '"uncapped"'),
        (["validate", "--format", "xml"], "xml"),
    ],
)
def test_a_wrong_call_exits_with_2(project, arguments, says):
    assert says in project.run(*arguments, status=2).stderr


def test_version_and_help(project):
    assert project.run("--version").stdout == f"fleetgen {__version__}\n"
    assert "rename-cluster" in project.run("--help").stdout


def test_show_lists_runners_by_clusters(project):
    assert project.run("show").stdout == (
        "runner  module  engine  instance_type  vcpu  memory  gpu  east  west\n"
        "arm     cpu     arc     t4g.2xlarge       6    24Gi    0    20     -\n"
        "h100    gpu     arc     p5.48xlarge      22   225Gi    1     8    48\n"
    )
    [west] = project.json("show", "--cluster", "west")["clusters"]
    assert [(runner["scale_set_name"], runner["max_runners"]) for runner in west["runners"]] == [("ci-h100", 48)]


def test_a_table_that_is_too_wide_goes_on_below_with_no_name_cut(project):
    shown = on_a_terminal(project, "show", COLUMNS="50", NO_COLOR="1").replace("\r", "")
    assert [line.split() for line in shown.split("\n\n")[1].splitlines()] == [
        ["runner", "memory", "gpu", "east", "west"],
        ["arm", "24Gi", "0", "20", "-"],
        ["h100", "225Gi", "1", "8", "48"],
    ]


def test_sentences_fit_a_terminal_and_keep_a_command_on_one_line(tmp_path):
    lines = on_a_terminal(Sandbox(tmp_path), "init", COLUMNS="76").splitlines()
    assert lines[-2:] == ["Next: put your organisation and clusters in clusters.yaml, and run", "`fleetgen generate`."]


def test_a_summary_fits_the_terminal_when_the_findings_go_to_a_file(project):
    lines = on_a_terminal(project, "generate", stream="stderr", COLUMNS="40", NO_COLOR="1").splitlines()
    assert len(lines) > 1
    assert max(map(len, lines)) <= 40


def test_sentences_stay_whole_in_a_pipe(tmp_path):
    said = Sandbox(tmp_path).run("init", env={"COLUMNS": "76"}).stdout
    assert said.endswith("and clusters in clusters.yaml, and run `fleetgen generate`.\n")
    assert "\n\n  " not in said


def test_show_gives_findings_in_place_of_values_that_it_cannot_know(project):
    assert project.replace(ARM, "24Gi", "24").json("show", status=1)["findings"][0]["rule"] == "invalid-value"


def test_capacity_says_what_fits_what_limits_it_and_what_is_stranded(project):
    data = project.replace(H100, "225Gi", "250Gi").json("capacity", "--cluster", "west")
    [fit], [claim] = data["fits"], data["inventory"]
    assert (fit["per_node"], fit["limited_by"], fit["stranded"]["nvidia.com/gpu"]) == (7, ["memory"], 1)
    assert (claim["nodes"], claim["runners"]) == (6, [{"runner": "h100", "max_runners": 48, "holds": 42}])
    assert (
        "| h100 | p5.48xlarge | 7 | memory | 81% | 93% | 88% | 36.9 CPU, 141Gi, 1 GPU |"
        in project.run("capacity", "--format", "markdown").stdout
    )


def test_capacity_covers_each_instance_type_of_a_fleet(project):
    project.replace(POOLS, "node_disk_size: 100}", "node_disk_size: 100}, {type: m7g.8xlarge}, {type: t4g.small}")
    fits = project.json("capacity")["fits"]
    assert {f["instance_type"]: f["per_node"] for f in fits if f["runner"] == "arm"} == {
        "t4g.2xlarge": 1,
        "m7g.8xlarge": 4,
        "t4g.small": 0,
    }


def test_an_edit_prints_the_warnings_that_it_brings(project):
    assert "warning[uncapped]" in project.run("set", "h100", "max_runners", "unlimited", "--cluster", "west").stderr


def test_init_in_an_empty_module_starts_no_second_project(project):
    (project.root / "defs/new").mkdir()
    project.run("init", cwd=project.root / "defs/new")
    assert not list((project.root / "defs/new").iterdir())


def test_a_map_is_not_drawn_over_a_result(project):
    assert ".svg" in project.write("r.json", "{}").run("scan", "report", "r.json", "--svg", "r.json", status=2).stderr


def test_rules_lists_all_and_describes_one(project):
    assert {"does-not-fit", "yaml-syntax"} <= {rule["id"] for rule in project.json("rules")["rules"]}
    project.write("fleetgen.yaml", "checks: [{id: mine, assert: 'true', message: Not so.}]")
    assert "Not so." in project.run("rules", "mine").stdout
    assert "memory: 29Gi" in project.run("rules", "does-not-fit").stdout


def test_the_snapshot_helper_fails_with_a_diff_and_updates_on_request(project, monkeypatch):
    monkeypatch.delenv("FLEETGEN_UPDATE", raising=False)
    assert_output_matches(project.root, update=True)
    project.replace(H100, "west: 48", "west: 40")
    with pytest.raises(AssertionError, match=r"(?s)-maxRunners: 48.*\+maxRunners: 40.*FLEETGEN_UPDATE=1"):
        assert_output_matches(project.root)
    monkeypatch.setenv("FLEETGEN_UPDATE", "1")
    assert_output_matches(project.root)
    assert "maxRunners: 40" in project.read("out/west/values/h100.yaml")
