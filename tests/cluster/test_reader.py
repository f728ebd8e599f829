"""The reader gives the values that real Helm gets, in a small file and in a large one."""

import json
import subprocess
from random import Random

import pytest

from fleetgen.documents.manifests import read_manifests
from fleetgen.model.finding import FindingError
from tests.support import needs
from tests.support.sandbox import Sandbox

pytestmark = pytest.mark.slow
WORDS = ["y", "N", "yes", "No", "oN", "OFF", "True", "tRUE", "~", "Null", "nULL", "2024-01-01", "1:30", "a?b", "1Gi"]
PARTS = ["0", "0", "1", "7", "9", "10", "_", ".", "e", "E", "+", "-", "x", "o", "b", "f", "0x", "0b", "0o", "9" * 18]
PADDING = "# " + "-" * 1_100_000 + "\n"


@pytest.fixture
def helm_reads(tmp_path):
    """Gives the values under `all`, or None if Helm refuses the file."""
    needs.programs("helm")
    chart = Sandbox(tmp_path / "chart").write("Chart.yaml", "{apiVersion: v2, name: a, version: 0.1.0}")
    chart.write("templates/a.yaml", "# all: {{ toJson .Values.all }}\na: b")

    def read(text):
        (tmp_path / "values.yaml").write_text(text)
        command = ["helm", "template", chart.root, "-f", tmp_path / "values.yaml"]
        done = subprocess.run(command, capture_output=True, text=True)
        return None if done.returncode else json.loads(done.stdout.partition("# all: ")[2].partition("\n")[0])

    return read


def as_json_has_it(value):
    """Helm turns every number into a float, and a null takes its key away."""
    if isinstance(value, dict):
        return {key: as_json_has_it(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list):
        return list(map(as_json_has_it, value))
    return ("number", float(value)) if type(value) in (int, float) else value


def fleetgen_reads(text):
    try:
        return read_manifests(text, "values.yaml")[-1].data["all"]
    except FindingError:
        return None


def scalars(seed):
    chance = Random(seed)
    made = {"".join(chance.choices(PARTS, k=chance.randint(1, 4))) for _ in range(400)}
    return [*WORDS, *sorted(text for text in made if text.strip("-"))]


@pytest.mark.parametrize("seed", range(3))
def test_scalars_in_each_layout(helm_reads, seed):
    layouts = ["{}", "\n    - {}", "[{}]", "{{a: {}}}", "[a, {}, b]", "{} # note"]
    entries = [layout.format(text) for text in scalars(seed) for layout in layouts if "?" not in text or layout == "{}"]
    lines = [f"  k{number}: {entry}\n" for number, entry in enumerate(entries)]
    expected = as_json_has_it(helm_reads("all:\n" + "".join(lines)))
    assert as_json_has_it(fleetgen_reads("all:\n" + "".join(lines))) == expected
    # In a large file each document chooses its parser, so each scalar gets a document of its own.
    large = read_manifests(PADDING + "".join(f"---\nall:\n{line}" for line in lines), "values.yaml")
    assert as_json_has_it({key: value for one in large for key, value in one.data["all"].items()}) == expected


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("padding", ["", PADDING + "---\n"], ids=["small", "large"])
def test_merges_and_repeated_keys(helm_reads, seed, padding):
    chance = Random(seed)
    choices = ["a: 1", "b: 2", "a: 3", "<<: *p", "<<: *q", "<<: [*p, *q]", "<<: [*q, *p]", "<<: {c: 4}"]
    mappings = (", ".join(chance.choices(choices, k=chance.randint(1, 4))) for _ in range(150))
    text = "p: &p {a: p, c: p}\nq: &q {a: q, b: q, c: q}\nall:\n"
    text += "".join(f"  k{number}: {{{mapping}}}\n" for number, mapping in enumerate(mappings))
    assert fleetgen_reads(padding + text) == helm_reads(text) != {}


@pytest.mark.parametrize("value", ["[a?b]", "{a: b?c}", '["a?b"]', "a?b", "[\n    a?b\n  ]"])
@pytest.mark.parametrize("padding", ["", PADDING + "---\n"], ids=["small", "large"])
def test_a_question_mark(helm_reads, value, padding):
    assert fleetgen_reads(f"{padding}all:\n  a: {value}\n") == helm_reads(f"all:\n  a: {value}\n")
