"""A credential anywhere in other tools' files is in no output of any command, in any format."""

import copy
import string
from functools import reduce
from operator import getitem
from random import Random

import pytest

from tests.support import teams_files
from tests.support.sandbox import Sandbox

FLAGS = ("--namespace", "ci", "--chart-version", "0.14.2")


def made_up(random, length):
    return "aZ7" + "".join(random.choices(string.ascii_letters + string.digits, k=length))


def private_key(word):
    return f"-----BEGIN RSA PRIVATE KEY-----\n{word * 3}\n{word * 3}\n{word}==\n-----END RSA PRIVATE KEY-----\n"


FORMS = [
    private_key,
    lambda word: f"ghp_{word}",
    lambda word: f"redis://:{word}@cache:6379",
    lambda word: f"#!/bin/sh\ncat > key <<END\n{private_key(word)}END\n",
    lambda word: f"set -e\nexport X_PASSWORD={word}\nrun\n",
    lambda word: f"login --password '{word} and more'",
]


def plant(random, documents):
    """Returns the made-up word, and whether a reader could know it for a credential."""
    word, every = made_up(random, 20), list(teams_files.places(documents))
    literal = [path for path in every if len(path) > 2 and (path[-1] == "value" or path[-2] in ("command", "args"))]
    variables = [path for path in every if path[-1] == "env"]

    def put(path, value):
        reduce(getitem, path[:-1], documents)[path[-1]] = value

    match random.choice(["by form", "by form", "as a key", "by name", "a number", "unmarked", "unmarked and wrong"]):
        case "by form":
            put(random.choice([path for path in every if len(path) > 1]), random.choice(FORMS)(word))
        case "as a key":
            mappings = (path for path in every if isinstance(reduce(getitem, path, documents), dict))
            key, value = random.choice([("registryPassword", word), (f"ghp_{word}", "a")])
            put((*random.choice(list(mappings)), key), value)
        case "by name" | "a number" as how:
            word = word if how == "by name" else str(random.randrange(10**12, 10**13))
            variable = {"name": random.choice(["REGISTRY_PASS", "MYSQL_PWD", "DB_PASSWORD"]), "value": word}
            variable["value"] = word if how == "by name" else int(word)
            reduce(getitem, random.choice(variables), documents).append(variable)
        case "unmarked":
            put(
                random.choice([path for path in literal if "HOOK" not in repr(reduce(getitem, path[:-1], documents))]),
                word,
            )
            return word, False
        case _:
            path = random.choice(variables)
            put(path, random.choice([f"A={word}", [f"A={word}"], {"A": word}, [{"name": "A", "value": [word]}]]))
            return word, False
    return word, True


def write(repository, documents, style, random=None):
    for number, document in enumerate(documents):
        lines = teams_files.as_text(document, style).splitlines(keepends=True)
        if random and random.random() < 0.1:  # so that the file does not parse
            lines.insert(random.choice([0, len(lines)]), b"\t- [\n")
        repository.write(f"live/{number or 'build'}.yaml", b"".join(lines))


@pytest.mark.parametrize("seed", range(120))
def test_a_planted_credential_is_in_no_output(tmp_path, seed):
    random, repository = Random(seed), Sandbox(tmp_path)
    values = teams_files.values_in(random.choice(["kubernetes", "kubernetes-novolume"]))
    documents = [teams_files.holding(random.choice(teams_files.TOOLS), values), *copy.deepcopy(teams_files.AROUND)]
    style = random.choice(list(teams_files.STYLES))
    write(repository, documents, style)
    repository.call("import", "live", "--cluster", "a", "-C", "before", *FLAGS, status=None)
    word, is_known = plant(random, documents)
    if "maxRunners" in values and random.random() < 0.5:
        values["maxRunners"] = "8"  # a finding that may share its line
    write(repository, documents, style, random)

    calls = [("lint", "live", *FLAGS, "--format", form) for form in ("text", "json", "github", "sarif")]
    calls += [
        ("diff", "-C", "before", "--against", "live", "--all", "--format", form)
        for form in ("text", "json", "markdown")
    ]
    calls += [("import", "live", "--cluster", "a", "-C", "after", *FLAGS)]
    calls += [(command, "-C", "after") for command in ("generate", "show", "capacity")] if is_known else []
    results = [repository.call(*call, status=None) for call in calls]
    said = "".join(result.stdout + result.stderr for result in results)
    assert [part for part in (word[:8], word[-8:]) if part in said] == []
    is_copied = word.encode() in b"".join(repository.snapshot("after").values())
    assert not is_copied if is_known else not is_copied or "were copied" in " ".join(said.split())


@pytest.mark.parametrize("tool", teams_files.TOOLS)
def test_a_credential_is_a_finding_at_its_line_whatever_else_is_allowed(tmp_path, tool):
    values = teams_files.values_in("none")
    values["template"]["spec"]["containers"][0]["env"].append({"name": "MYSQL_PWD", "value": "made-up-for-a-test"})
    repository = Sandbox(tmp_path, {"a.yaml": teams_files.as_text(teams_files.holding(tool, values))})
    [finding] = repository.json("lint", "--allow", "invalid-value", status=1)["findings"]
    assert finding["rule"] == "plain-credential"
    assert "made-up" in repository.read("a.yaml").split("\n")[finding["line"] - 1]


def test_import_names_the_variables_and_scripts_that_it_copied(tmp_path):
    repository = Sandbox(tmp_path)
    write(repository, [teams_files.values_in("kubernetes"), *teams_files.AROUND], "blocks")
    said = " ".join(repository.call("import", "live", "--cluster", "a", "-C", "fleet", *FLAGS).stderr.split())
    listed = said.partition("before you commit them: ")[2].partition(". ")[0].replace(" and", ",").split(", ")
    assert sorted(listed) == [
        "ACTIONS_RUNNER_CONTAINER_HOOK_TEMPLATE",
        "CACHE",
        "LEVEL",
        "MODE",
        "args",
        "command",
        "userData",
    ]
    assert "the site" not in repository.read("fleet/existing/a/daemonset.yaml")


@pytest.mark.parametrize("value", ["*Zq7madeUp", "!Zq7madeUp", "'Zq7madeUp", "@Zq7madeUp", "a: Zq7madeUp"])
def test_a_password_that_breaks_the_yaml_is_not_quoted(tmp_path, value):
    repository = Sandbox(tmp_path, {"a.yaml": f"githubConfigUrl: a\ntemplate:\n  x: {value}\n"})
    said = repository.call("lint", status=1).stdout
    assert ("a.yaml:3" in said, "Zq7" in said) == (True, False)


@pytest.fixture
def checkout(tmp_path):
    Sandbox(tmp_path / "outside", {"a.yaml": "githubConfigUrl: a\nmaxRunners: Zq7madeUp\n"}).commit()
    repository = Sandbox(tmp_path / "checkout").commit()
    return repository.write(".git/a.yaml", "githubConfigUrl: a\nmaxRunners: Zq7madeUp\n")


@pytest.mark.parametrize("is_in_git", [True, False])
@pytest.mark.parametrize("how", ["a link", "a helmfile", "a helmfile and a linked folder", "a kustomization"])
@pytest.mark.parametrize("target", ["../outside", ".git"])
def test_nothing_outside_the_repository_is_read(checkout, how, target, is_in_git):
    if not is_in_git:
        (checkout.root / ".git").rename(checkout.root.parent / "git")
        target = target.replace(".git", "../git")
    (checkout.root / "linked").symlink_to(target)
    if how.startswith("a helmfile"):
        path = "linked/a.yaml" if "linked" in how else f"{target}/a.yaml"
        checkout.write("helmfile.yaml", f"releases: [{{name: a, chart: gha-runner-scale-set, values: [{path}]}}]")
    else:
        (checkout.root / ("a.yaml" if how == "a link" else "kustomization.yaml")).symlink_to(f"{target}/a.yaml")
    for command in (("lint",), ("import", ".", "--cluster", "a", "-C", "fleet")):
        result = checkout.call(*command, status=None)
        assert "Zq7" not in result.stdout + result.stderr + repr(checkout.snapshot("fleet"))
    assert "Not checked" in checkout.call("lint", status=None).stderr


@pytest.mark.parametrize("path", ["linked", "linked/a.yaml"])
def test_a_named_path_that_a_pull_request_made_a_link_is_refused(checkout, path):
    (checkout.root / "linked").symlink_to("../outside")
    assert "leads out of the repository" in checkout.call("lint", path, status=2).stderr
    assert "Zq7" in checkout.call("lint", "../outside", status=1).stdout
