"""Reading the project at a ref, whatever the repository is like."""

import json

import pytest

from fleetgen.errors import UsageError
from tests.support.sandbox import ARM, CLUSTERS, POOLS, SETTINGS, SMALL, Sandbox

ONE_CHANGE = "Changed\n  east: arm max_runners 20 -> 10\n"
CRD = """\
    kind: CustomResourceDefinition
    spec:
      group: acme.dev
      names: {kind: Thing}
      versions: [{name: v1, schema: {openAPIV3Schema: {type: object}}}]
    """


def lowered(project):
    return project.replace(ARM, "max_runners: 20", "max_runners: 10")


def test_neither_the_tree_nor_git_is_touched(project):
    def everything():
        return {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}

    lowered(project).git("add", ARM)
    before = everything()
    assert ONE_CHANGE in project.run("diff").stdout
    assert everything() == before


def test_any_name_of_a_commit_works(project, details):
    project.git("tag", "-a", "v1", "-m", "The first")
    lowered(project).git("commit", "-qam", "Lower a cap")
    assert [details(project, ref) for ref in ("v1", "HEAD~", ":/Change the fleet")] == [ONE_CHANGE] * 3


def test_a_project_in_a_subfolder_with_crds_in_and_outside_the_repository(tmp_path, details):
    Sandbox(tmp_path, {"far/crd.yaml": CRD})
    repository = Sandbox(tmp_path / "repository", {"crds/crd.yaml": CRD, ".gitattributes": "* export-ignore"})
    project = Sandbox(repository.root / "é and space/fleet", SMALL)
    project.write(SETTINGS, f"crds: [../../crds, ../../../far/crd.yaml, '{tmp_path}/far']")
    repository.commit()
    assert details(lowered(project)) == ONE_CHANGE


@pytest.mark.parametrize("absolute", [False, True])
def test_links_lead_to_what_the_commit_has(project, details, absolute):
    (project.root / "defs/cpu").rename(project.root / "kept")
    (project.root / "defs/cpu").symlink_to(project.root / "kept" if absolute else "../kept")
    assert details(lowered(project.commit())) == ONE_CHANGE


def test_a_link_out_of_the_project_is_not_read_at_the_ref_either(project, diff, tmp_path):
    Sandbox(tmp_path, {"private.yaml": project.read(ARM).replace("name: arm", "name: private")})
    (project.root / "defs/cpu/link.yaml").symlink_to(tmp_path / "private.yaml")
    project.commit()
    (project.root / "defs/cpu/link.yaml").unlink()
    text = diff(project)
    assert "leads outside the project" in text
    assert "private" not in text


def test_a_submodule_among_the_defs_is_named(project, diff):
    head = project.git("rev-parse", "HEAD").stdout.strip()
    project.git("update-index", "--add", "--cacheinfo", f"160000,{head},defs/vendor")
    project.git("commit", "-qm", "Add a submodule")
    assert "submodules at HEAD, which therefore seem new: defs/vendor" in diff(project)


def test_where_the_project_was_absent_everything_is_new(tmp_path, diff):
    repository = Sandbox(tmp_path / "repository").commit()
    text = diff(Sandbox(repository.root / "fleet", SMALL))
    assert "Added\n  east and west:\n    the whole cluster\n" in text
    assert "There is no project in this folder at HEAD" in text


@pytest.mark.parametrize("file", [ARM, CLUSTERS, SETTINGS])
def test_mending_a_broken_ref_shows_its_error_going(project, diff, file):
    good = project.write(SETTINGS, "").read(file)
    project.write(file, good + "oops: [").commit().write(file, good)
    data = json.loads(diff(project, form="json"))
    assert [finding["rule"] for finding in data["findings"]["go"]] == ["yaml-syntax"]
    assert not data["complete"]
    assert "at HEAD, where errors hide what was deployed (yaml-syntax at " in data["notes"][0]


@pytest.mark.parametrize(
    ("file", "damage", "status"),
    [(ARM, "oops: [", 1), (CLUSTERS, "oops: [", 1), (ARM, "gpu: many", 1), (ARM, "min_runners: 99", 0)],
)
def test_a_broken_def_is_not_taken_for_a_removed_one(project, file, damage, status):
    data = project.append(file, damage).json("diff", status=status)
    assert len(data["findings"]["appear"]) == 1
    assert data["removals"] == []
    assert [change for change in data["changes"] if change["action"] == "remove"] == []


@pytest.mark.parametrize("ref", ["nowhere", "--output=x", "HEAD..HEAD", "HEAD:clusters.yaml", "^HEAD", ""])
def test_what_is_no_commit_is_a_wrong_call(project, diff, ref):
    with pytest.raises(UsageError, match=r"no commit|not a git ref"):
        diff(project, ref)


def test_a_shallow_clone_says_how_to_deepen_it(project, tmp_path):
    lowered(project).commit().git("clone", "-q", "--depth", "1", project.root.as_uri(), tmp_path / "shallow")
    said = Sandbox(tmp_path / "shallow").run("diff", "HEAD~", status=2).stderr
    assert "shallow" in said
    assert "fetch-depth: 0" in said


def test_outside_a_repository_it_says_so(tmp_path):
    project = Sandbox(tmp_path / "plain", SMALL)
    result = project.run("diff", status=2, env={"GIT_CEILING_DIRECTORIES": str(tmp_path)})
    assert "not a git repository" in result.stderr


def gate(project, status):
    result = project.call("diff", "--fail-on", "replaces-nodes", status=status)
    return result.stdout + result.stderr


@pytest.mark.parametrize(("old", "new"), [("old", "new"), (".", "infra/fleet"), ("a/b", ".")])
def test_a_project_that_moved_is_compared_with_its_old_folder(tmp_path, old, new):
    repository = Sandbox(tmp_path / "repository", {f"{old}/{name}": text for name, text in SMALL.items()}).commit()
    repository.git("rm", "-rq", ".")
    moved = Sandbox(repository.root / new, SMALL)
    assert "No changes" in gate(moved, 0)
    assert "are replaced" in gate(moved.replace(POOLS, "100", "300"), 1)


def test_a_project_has_moved_even_if_its_clusters_file_stayed_behind(project):
    project.git("rm", "-rq", "defs")
    moved = Sandbox(project.root / "new", SMALL)
    assert "are replaced" in gate(moved.replace(POOLS, "100", "300"), 1)


def test_a_gate_fails_if_the_project_may_have_been_any_of_several(tmp_path):
    repository = Sandbox(
        tmp_path / "repository", {f"{at}/{name}": SMALL[name] for name in SMALL for at in "ab"}
    ).commit()
    assert "everything is new" in gate(Sandbox(repository.root / "c", SMALL), 0)
    repository.git("rm", "-rq", "a", "b")
    assert "any of a/ and b/" in gate(Sandbox(repository.root / "c"), 1)


@pytest.mark.parametrize(
    ("name", "old", "new", "status"),
    [
        (CLUSTERS, "clusters:", "clusters: [", 1),
        (CLUSTERS, "us-east-2", "[]", 1),
        (POOLS, "100", "lots", 1),
        (POOLS, "100", "100000", 1),
        (ARM, "24Gi", "240Gi", 0),
    ],
)
def test_a_gate_fails_if_an_error_at_the_ref_hides_what_was_deployed(project, name, old, new, status):
    project.replace(name, old, new).commit().write(name, SMALL[name])
    said = gate(project, status)
    assert ("was not compared" in said, "No changes" in said) == (bool(status), False)
