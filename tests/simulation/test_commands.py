import sys

import pytest
from rich.console import Console

from fleetgen.commands.simulate import printing as simulation
from fleetgen.errors import FleetgenError
from fleetgen.simulation.plot import check_plottable
from fleetgen.simulation.scenarios import scenarios
from fleetgen.simulation.scheduler import Conditions
from fleetgen.simulation.statistics import compare
from fleetgen.simulation.traces.reading import parse_trace
from tests.support.needs import ROOT

TRACE = "submit,runner,duration\n" + "0,h100,600\n" * 4 + "5,arm,60\n"


def test_place_draws_a_tree_with_the_distance(project):
    project.append("defs/gpu/h100.yaml", "location: {spread: zone}")
    printed = project.run("place", "h100", "--cluster", "west", "--count", 3, env={"PYTHONUTF8": "1"}, encoding="utf-8")
    assert [line.rstrip() for line in printed.stdout.splitlines()] == [
        "h100 in west: 3 runners on 2 of 6 nodes",
        "└── region us-west-1",
        "    ├── zone us-west-1a",
        "    │   └── rack r1",
        "    │       └── host p5.48xlarge#1",
        "    │           ├── runner 0  gpu 0",
        "    │           └── runner 2  gpu 1",
        "    └── zone us-west-1c",
        "        └── rack r1",
        "            └── host p5.48xlarge#5",
        "                └── runner 1  gpu 0",
        "",
        "widest distance: zone",
        "modelled latency: 5 to 10 ms a message, 8.333 ms on average (a default, not measured)",
    ]


def test_place_gives_each_runners_location_as_json(project):
    placed = project.json("place", "h100", "--cluster", "west", "--count", 2)
    location = {"region": "us-west-1", "dc": None, "zone": "us-west-1a", "rack": "r1", "host": "p5.48xlarge#1"}
    assert [one["location"] for one in placed["runners"]] == [location | {"gpu": [0]}, location | {"gpu": [1]}]
    assert placed["widest_distance"] == "same"


def test_place_fails_without_room(project):
    assert "holds 48" in project.run("place", "h100", "--cluster", "west", "--count", 49, status=1).stderr


def test_simulate_compares_scenarios_as_json(project):
    project.write("t.csv", TRACE)
    baseline, capped = project.json("simulate", "t.csv", "--cluster", "west", "--set", "h100.max_runners=2")[
        "scenarios"
    ]
    keys = ("name", "jobs", "never_run", "wait_mean_s", "wait_p50_s", "wait_p95_s", "makespan_s", "node_hours")
    assert [baseline[key] for key in keys] == ["baseline", 5, 1, 0, 0, 0, 600, 0.166667]
    assert [capped[key] for key in keys] == ["h100.max_runners=2", 5, 1, 300, 300, 600, 1200, 0.333333]
    assert [(one["line"], one["labels"]) for one in capped["never_run_jobs"]] == [(6, ["arm"])]


def test_simulate_prints_a_table_the_broken_rules_and_the_jobs_that_cannot_run(project):
    project.write("t.csv", TRACE)
    lines = project.run("simulate", "t.csv", "--cluster", "west", "--set", "h100.max_runners=64").stdout.splitlines()
    assert "baseline 5 0s 0s 0s 10m00s 0.17 50% $64.25 8%" in [" ".join(line.split()) for line in lines]
    assert any(line.startswith("  error[over-capacity]") for line in lines)
    assert lines[-3:] == ["1 job can never run:", '  no runner of west answers to "arm"', "    line 6"]


def test_long_scenario_names_become_letters_on_a_narrow_terminal(project, monkeypatch, capsys):
    monkeypatch.setattr(simulation, "console", lambda: Console(width=80))
    trace, conditions = parse_trace(TRACE.encode(), "t.csv"), Conditions(0, 0, 0)
    compared = scenarios(project.build("west"), "west", ["h100.max_runners=2", "h100.vcpu=20"], [])
    simulation.print_outcomes(compare(trace.jobs, compared, conditions, lambda *_: None), trace, conditions, "text")
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {"B h100.max_runners=2, h100.vcpu=20", "B 5 5m00s 10m00s 20m00s 0.33 25% $128 4%"} <= set(lines)


def test_the_start_up_option_sets_the_wait_for_a_new_node(project):
    project.write("t.csv", TRACE)
    (scenario,) = project.json("simulate", "t.csv", "--cluster", "east", "--node-startup", "3m")["scenarios"]
    assert scenario["wait_mean_s"] == 180


def test_a_seed_gives_the_same_output_in_another_process(example):
    command = ("simulate", ROOT / "traces/rise-and-fall.csv", "--cluster", "lab", "--selector", "random")
    first, second = (example.run(*command, "--format", "json", env={"PYTHONHASHSEED": s}).stdout for s in "12")
    assert first == second


def test_a_bad_row_is_shown_with_its_line_in_any_locale(project, tmp_path):
    trace = tmp_path / "café run.csv"
    trace.write_text("submit,runner,duration\n0,h100,60\n1,h10,60\n")
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    printed = project.run("simulate", trace, "--cluster", "west", status=1, env=plain).stdout
    assert " 3 | 1,h10,60\n   |   ^^^\n" in printed
    (finding,) = project.json("simulate", trace, "--cluster", "west", status=1)["findings"]
    assert (finding["file"], finding["line"], finding["hint"]) == (str(trace), 3, 'did you mean "h100"?')


def test_a_missing_trace_is_a_wrong_call(project):
    assert "cannot read none.csv" in project.run("simulate", "none.csv", "--cluster", "west", status=2).stderr


def test_the_plot_takes_names_as_text(project):
    project.write(r"$\bad{$.csv", TRACE)
    project.run("simulate", r"$\bad{$.csv", "--cluster", "west", "--plot", "plot.svg")
    picture = project.read("plot.svg")
    assert all(words in picture for words in (r"$\bad{$.csv on west", "jobs queued", "busy", "idle"))
    assert "8% of the inventory's 48 accelerators" in picture


def test_without_matplotlib_the_hint_names_the_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(FleetgenError) as raised:
        check_plottable(tmp_path / "plot.png")
    assert "pip install '.[plot]'" in raised.value.hint


@pytest.mark.parametrize(("name", "words"), [("plot.txt", "kind of picture"), ("absent/plot.png", "no folder")])
def test_a_plot_that_could_not_be_saved_is_refused_beforehand(tmp_path, name, words):
    with pytest.raises(FleetgenError, match=words):
        check_plottable(tmp_path / name)


def sacct(*waits):
    rows = (
        f"{n}|{1800000000 + n}|{1800000000 + n + wait}|00:10:00|cpu=4,gres/gpu=1" for n, wait in enumerate(waits, 1)
    )
    return "\n".join(["JobID|Submit|Start|Elapsed|AllocTRES", *rows, ""])


@pytest.mark.parametrize(("waits", "is_far"), [((0, 10, 20), False), ((0, 3000, 6000), True)])
def test_the_waits_that_sacct_recorded_say_how_far_to_trust_the_simulation(project, waits, is_far):
    arguments = "simulate", "jobs.txt", "--cluster", "west"
    found = project.write("jobs.txt", sacct(*waits)).json(*arguments)["calibration"]
    assert (found["jobs"], found["recorded"]["wait_mean_s"], found["simulated"]["wait_mean_s"]) == (3, waits[1], 0)
    assert ("far apart" in project.call(*arguments).stdout) == is_far
