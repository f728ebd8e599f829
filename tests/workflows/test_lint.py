import pytest

from tests.support import needs
from tests.support.foreign import VALUES, application, under
from tests.support.sandbox import Sandbox
from tests.support.workflows import CI

HOOKED = VALUES + "containerMode: {type: kubernetes-novolume}\n"


def linted(tmp_path, files, labels, *flags):
    """What it says of a job for each of the labels, by the job's line."""
    jobs = "".join(f"  j{n}: {{runs-on: {label}}}\n" for n, label in enumerate(labels))
    said = Sandbox(tmp_path, files | {CI: f"on: push\njobs:\n{jobs}"}).json("lint", *flags, status=None)
    found = {labels[one["line"] - 3]: one["rule"] for one in said["findings"] if one["file"] == CI}
    return found, " ".join(said["not_checked"])


LABELS = ["build-4", "biuld-4", "[self-hosted, build-4]", "build-8", "vendor", "{group: other, labels: build-4}"]


def test_only_near_misses_are_findings_and_the_rest_is_in_the_summary(tmp_path):
    found, summary = linted(tmp_path, {"build-4.yaml": VALUES}, LABELS)
    assert found == dict.fromkeys(LABELS[1:3], "unknown-runs-on")
    assert "jobs for build-8, vendor and build-4 in the group other." in summary


def test_a_list_that_is_written_as_text_is_a_near_miss(tmp_path):
    labels = ["'self-hosted, build-4'", """'["build-4"]'""", "'runs-on=1,cpu=4'"]
    assert list(linted(tmp_path, {"build-4.yaml": VALUES}, labels)[0]) == labels[:2]


def test_hints_name_the_charts_values(tmp_path):
    files = {"build.yaml": VALUES.replace("8", "0"), "other.yaml": VALUES}
    files[CI] = "on: push\njobs: {a: {runs-on: build}, b: {runs-on: other, container: a}}"
    capped, without_docker = Sandbox(tmp_path, files).json("lint", "--whole-fleet")["findings"]
    assert "maxRunners" in capped["hint"]
    assert "containerMode" in without_docker["hint"]


def test_for_a_whole_fleet_every_job_that_nothing_takes_is_a_finding(tmp_path):
    found, summary = linted(tmp_path, {"build-4.yaml": VALUES}, LABELS, "--whole-fleet", "--external-runners", "vend*")
    assert list(found) == [*LABELS[1:4], LABELS[5]]
    assert "jobs for" not in summary


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        ({"build.yaml": HOOKED}, {"build": "runs-on-mismatch"}),
        ({"app.yaml": application(under("valuesObject:", HOOKED) + "valueFiles: [elsewhere.yaml]")}, {}),
        ({"build.yaml": VALUES + "containerMode: {type: '${mode}'}"}, {}),
        ({"build.yaml": HOOKED + "template: {spec: {containers: [{name: not-runner, image: a}]}}"}, {}),
    ],
)
def test_a_scale_set_that_is_known_in_part_has_its_label_and_no_mismatch(tmp_path, files, wanted):
    assert linted(tmp_path, files, ["build"], "--whole-fleet")[0] == wanted


def test_cncfs_workflows_ask_for_three_labels_that_its_scale_sets_lack(tmp_path):
    cncf = Sandbox.copy_of(needs.shared("data/fleets/cncf"), tmp_path)
    findings = cncf.json("lint", "--whole-fleet", status=None)["findings"]
    assert [(one["rule"], one["message"]) for one in findings if one["file"].startswith(".github")] == [
        ("unknown-runs-on", f'no runner has the label "{label}"')
        for label in ("oracle-24cpu-384gb-x86-64", "oracle-4cpu-16gb-x86-64", "kubevirt-2cpu-8gb-x86")
    ]
