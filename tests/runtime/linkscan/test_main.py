import ast
import sys
from pathlib import Path

import pytest

from fleetgen.runtime import linkscan
from fleetgen.runtime.linkscan.main import parse
from fleetgen.runtime.linkscan.settings import Settings

PAIR = ["--topology", "2x4", "--hosts", "2"]


def test_the_defaults_are_those_of_settings():
    assert parse(["--topology", "2x4"], {}) == Settings(topology="2x4")


def test_a_later_flag_overrides_an_earlier_one():
    assert parse(["--backend", "gpu", "--gpus", "8", "--backend", "cpu"], {}).backend == "cpu"


@pytest.mark.parametrize(
    ("flags", "environment"),
    [
        (["--host-index", "1"], {"JOB_COMPLETION_INDEX": "0"}),
        ([], {"JOB_COMPLETION_INDEX": "1", "TPU_WORKER_ID": "0"}),
        ([], {"JOB_COMPLETION_INDEX": "", "TPU_WORKER_ID": "1"}),
    ],
)
def test_the_host_index_comes_from_the_flag_then_the_job_then_gke(flags, environment):
    settings = parse(PAIR + flags, environment | {"FLEETGEN_SCAN_RUN": "uid"})
    assert (settings.host_index, settings.run_id) == (1, "uid")


@pytest.mark.parametrize(
    ("arguments", "environment", "complaint"),
    [
        ("--topology 4x4x8", {"TPU_TOPOLOGY_ALT": "true"}, "twisted"),
        ("", {}, "either --topology or --gpus"),
        ("--topology 3x3", {}, "1 or even"),
        ("--gpus 8", {}, "cannot scan 8 GPUs"),
        ("--gpus 0 --backend gpu", {}, "--gpus must be"),
        ("--topology 2x4 --backend npu", {}, "--backend must be"),
        ("--topology 2x4 --hosts 2 --run-id a", {}, "need --host-index"),
        ("--topology 2x4 --hosts 2 --host-index 1", {}, "--run-id"),
        ("--topology 2x4 --hosts 2 --run-id a", {"TPU_WORKER_ID": "2"}, "from 0 to 1"),
        ("--topology 2x4 --hosts 3 --run-id a --host-index 0", {}, "evenly"),
        ("--topology 2x4", {"TPU_WORKER_ID": "one"}, "invalid int"),
        ("--topology 2x4 --run-deadline nan", {}, "--run-deadline must be"),
        ("--topology 2x4 --slow-fraction 50", {}, "--slow-fraction must be"),
        ("--topology 2x4 --inject hang:0,0-0,1", {}, "for rehearsals"),
    ],
)
def test_a_wrong_call_exits_with_two(arguments, environment, complaint, capsys):
    with pytest.raises(SystemExit) as caught:
        parse(arguments.split(), environment)
    assert caught.value.code == 2
    assert complaint in capsys.readouterr().err.splitlines()[-1]


@pytest.mark.parametrize("path", sorted(Path(linkscan.__file__).parent.rglob("*.py")), ids=lambda p: p.name)
def test_the_package_is_flat_and_needs_only_python_3_10_and_jax(path):
    assert path.parent.name == "linkscan"
    allowed = sys.stdlib_module_names | ({"jax"} if path.name == "probe.py" else set())
    for node in ast.walk(ast.parse(path.read_text(), feature_version=(3, 10))):
        if isinstance(node, ast.Import):
            assert {alias.name.partition(".")[0] for alias in node.names} <= allowed
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 1 or (node.level == 0 and node.module.partition(".")[0] in allowed)
