"""Whatever is done to a valid project, or to the files that a team imports, the answer is success or findings."""

import copy
import functools
import json
import random
import shutil
from pathlib import Path

import pytest
import yaml

from fleetgen.commands.importing import print_import
from fleetgen.errors import UsageError
from fleetgen.foreign.repository import Repository
from fleetgen.importing.run import Options, run_import
from fleetgen.pipeline.linting import lint, read_files
from fleetgen.reports.capacity import capacity_data
from fleetgen.reports.text import findings_text
from fleetgen.schemas.library import Library
from tests.support.sandbox import Sandbox

ODD_VALUES = [
    *(
        None,
        True,
        False,
        0,
        -1,
        1,
        3,
        2.5,
        10**12,
        "",
        " ",
        "auto",
        "unlimited",
        "none",
        "default",
        "../x",
        "a\nb",
        "\u202e",
    ),
    *(
        "1Gi",
        "1m",
        "0x3",
        "2x2",
        "4x4x4",
        "0-3",
        "rack",
        "host",
        "ray",
        "parsl",
        "dind",
        "kubernetes",
        "release",
        "flux",
    ),
    *("p5.48xlarge", "ct6e-standard-4t", "dgx-a100", "g6f.large", "control", "restricted", "jobset", "slurm", "$job"),
    *([], [None], ["a"], [[1]], [{}], [{"name": "a"}], ["0-3"], {}, {"a": 1}, {"spec": {}}, {"name": 1}),
    *({"default": None}, {"default": 1}, {"default": None, "lab": 2}, {"default": {"default": 1}}, {"lab": 1}),
]


@functools.cache
def known_keys():
    library, keys = Library(), set()
    for kind in ("runner", "fleet", "nodepool", "machine", "cluster", "arc", "arc-runners", "nodepools", "settings"):
        keys |= library[kind]["properties"].keys()
    return sorted(keys | {"spec", "containers", "resources", "template", "default", "zone", "within", "provider"})


def containers(data):
    if isinstance(data, dict | list) and data:
        yield data
        for inner in data.values() if isinstance(data, dict) else data:
            yield from containers(inner)


def mutate_data(text, chance, keys=None):
    documents = list(yaml.safe_load_all(text))
    everything = list(containers(documents))
    parent = chance.choice(everything)
    key = chance.choice(list(parent)) if isinstance(parent, dict) else chance.randrange(len(parent))
    value = copy.deepcopy(chance.choice([chance.choice(ODD_VALUES)] * 5 + [chance.choice(everything)]))
    action = chance.random()
    if action < 0.15:
        del parent[key]
    elif action < 0.5 and isinstance(parent, dict):
        parent[chance.choice(keys or known_keys())] = value
    else:
        parent[key] = value
    return yaml.safe_dump_all(documents).encode()


def mutate_bytes(data, chance):
    at = chance.randrange(len(data))
    inserted = chance.choice(
        [b"", b"\xff", b"\t", b"\n", b": ", b"- ", b"&a ", b"*a", b"[", b"'", b"\0", b"\n---\n", b"\xe2\x80\xa8"]
    )
    return data[:at] + inserted + data[at + chance.choice([0, 1, 9]) :]


def try_a_mutation(project, originals, seed):
    chance = random.Random(seed)
    names = chance.sample([*originals, *["clusters.yaml"] * 4], chance.choice([1, 1, 2]))
    for name in names:
        mutate = mutate_bytes if chance.random() < 0.15 else mutate_data
        project.write(name, mutate(originals[name], chance))
    try:
        built = project.build()
        assert all(finding.hint and finding.origin.line >= 1 for finding in built.findings)
        findings_text(built.findings, built.folder)
        capacity_data(built)
        assert built.has_errors or (built.is_resolved and built.files.keys() == built.inputs.clusters.keys())
    finally:
        for name in names:
            project.write(name, originals[name])
    return built.has_errors


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, 120, 30))
def test_a_mutated_example_gives_success_or_findings(tmp_path, first):
    project = Sandbox.example(tmp_path)
    originals = {name: data for name, data in sorted(project.snapshot().items()) if name.endswith(".yaml")}
    assert {try_a_mutation(project, originals, seed) for seed in range(first, first + 30)} == {False, True}


@functools.cache
def team_files():
    written = yaml.safe_load(Path(__file__).with_name("support").joinpath("team_files.yaml").read_bytes())
    return {name: yaml.safe_dump_all(json.loads(json.dumps(documents))).encode() for name, documents in written.items()}


def try_a_teams_mutation(repository, seed):
    """One form at a time, since a cluster has one delivery tool. Returns whether the import can take over."""
    chance, originals = random.Random(seed), team_files()
    names = [chance.choice([name for name in originals if not name.startswith("cluster/")]), "cluster/room.yaml"]
    for name in names:
        repository.write(name, originals[name])
    name = chance.choice([names[0]] * 5 + names)
    keys = sorted(
        {key for one in containers(list(yaml.safe_load_all(originals[name]))) for key in one if type(key) is str}
    )
    is_bytes = chance.random() < 0.1
    repository.write(
        name, mutate_bytes(originals[name], chance) if is_bytes else mutate_data(originals[name], chance, keys)
    )
    shutil.rmtree("fleet", ignore_errors=True)
    files = read_files(list(map(Path, names)), {})
    findings = lint(Repository(files)).findings
    assert all(finding.hint and finding.origin.line >= 1 for finding in findings)
    findings_text(findings, files)
    try:
        done = run_import(list(map(Path, names)), {}, Path("fleet"), Options("main", None, None, None))
    except UsageError:  # the mutation has left no scale set
        return False
    print_import(done)
    assert done.project or (done.findings and not Path("fleet").exists())
    return done.is_clean


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, 120, 30))
def test_a_teams_mutated_files_give_success_or_findings(tmp_path, monkeypatch, first):
    monkeypatch.chdir(tmp_path)
    assert {try_a_teams_mutation(Sandbox(tmp_path), seed) for seed in range(first, first + 30)} == {False, True}
