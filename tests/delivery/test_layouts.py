"""Seeded random layouts give the releases that Helm and helmfile make of them."""

import json
import os
import random
import shlex
import subprocess

import pytest
import yaml

from tests.support import needs
from tests.support.foreign import releases, write

pytestmark = pytest.mark.usefixtures("repository")
NAME = "gha-runner-scale-set"
SHOWING = '{{ dict "name" .Release.Name "namespace" .Release.Namespace "labels" .Values.labels | toJson }}'
URL = {"githubConfigUrl": "https://github.com/acme"}


def write_chart(folder):
    write(
        {
            f"{folder}/Chart.yaml": f"{{apiVersion: v2, name: {NAME}, version: 0.14.2}}",
            f"{folder}/templates/a.yaml": SHOWING,
        }
    )


def some_values(chance):
    def value(depth):
        if depth and chance.random() < 0.5:
            return {key: value(depth - 1) for key in chance.sample("abc", chance.randint(1, 2))}
        return chance.choice([1, "text", True, None, [1, 2], [{"a": 3}]])

    return {"labels": {key: value(2) for key in chance.sample("abc", 2)}}


def some_assignment(chance):
    return f"labels.{chance.choice(['d', 'e.f', 'g[0]', 'g[1]'])}", chance.choice(["7", "007", "true", "word"])


def tidy(data):
    if isinstance(data, dict):
        return {key: tidy(inner) for key, inner in data.items() if inner is not None}
    return data


def ours():
    found = (
        {"name": one.name, "namespace": one.namespace.data, "labels": one.values.get("labels")} for one in releases({})
    )
    return sorted(map(tidy, found), key=lambda one: one["name"])


def run(*command):
    variables = {
        "PATH": os.environ["PATH"],
        "HOME": os.path.abspath("../home"),
        "HELMFILE_UPGRADE_NOTICE_DISABLED": "1",
    }
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def shown(text):
    found = (json.loads(line) for line in text.splitlines() if line.startswith("{"))
    return sorted(map(tidy, found), key=lambda one: one["name"])


@pytest.mark.parametrize("seed", range(25))
def test_a_helm_command_gives_what_helm_renders(seed):
    needs.programs("helm")
    chance, words = random.Random(seed), ["-n", "ci", "-f", "base.yaml"]
    write_chart(f"../{NAME}")
    write({"base.yaml": yaml.safe_dump(URL)})
    for number in range(chance.randint(1, 5)):
        if chance.random() < 0.6:
            write({f"v/{number}.yaml": yaml.safe_dump_all(some_values(chance) for _ in range(chance.randint(1, 2)))})
            words += chance.choice([["-f", f"v/{number}.yaml"], [f"--values=v/{number}.yaml"]])
        else:
            words += [chance.choice(["--set", "--set-string"]), "=".join(some_assignment(chance))]
    write({"install.sh": f"helm install build ../{NAME} {shlex.join(words)}\n"})
    assert ours() == shown(run("helm", "template", "build", f"../{NAME}", *words))


@pytest.mark.parametrize("seed", range(15))
def test_an_umbrella_chart_passes_on_what_helm_does(seed):
    needs.programs("helm")
    chance = random.Random(seed)
    needed = [
        {"name": NAME, "alias": alias, "version": "0.14.2", "condition": f"{alias}.enabled"} for alias in ("arm", "gpu")
    ]
    chart = {"apiVersion": "v2", "name": "own", "version": "1.0.0", "dependencies": needed}
    own = {alias: URL | tidy(some_values(chance)) | {"enabled": chance.random() < 0.7} for alias in ("arm", "gpu")}
    over = {alias: some_values(chance) | chance.choice([{}, {"enabled": True}, {"enabled": False}]) for alias in own}
    files = {"Chart.yaml": chart, "values.yaml": own, "values-prod.yaml": over}
    write({f"{top}/{name}": yaml.safe_dump(data) for top in ("own", "../own") for name, data in files.items()})
    write_chart(f"../own/charts/{NAME}")
    theirs = shown(run("helm", "template", "../own", "-f", "own/values-prod.yaml"))
    found = [tidy(one.values.get("labels", default={})) for one in releases({}) if "prod" in one.file]
    assert found == [one.get("labels", {}) for one in theirs]


def some_release(chance, number):
    entry = {"name": f"r{number}", "inherit": [{"template": "runner"}]}
    entry |= chance.choice([{}, {"namespace": f"n{number}"}])
    entry |= chance.choice([{}, {}, {"installed": False}, {"condition": "a.enabled"}, {"condition": "b.enabled"}])
    write({f"v{number}.yaml": yaml.safe_dump(tidy(some_values(chance)))})
    entry["values"] = chance.sample([f"v{number}.yaml", tidy(some_values(chance)), {"labels": {"h": "yes"}}], 2)
    name, value = some_assignment(chance)
    return entry | chance.choice([{}, {"set": [{"name": name, "value": value}]}])


@pytest.mark.parametrize("seed", range(12))
def test_a_helmfile_has_the_releases_that_helmfile_builds_and_renders(seed):
    needs.programs("helm", "helmfile")
    chance = random.Random(seed)
    write_chart(f"../{NAME}")
    switches = {name: {"enabled": chance.random() < 0.5} for name in "ab"}
    environments = {"default": {"values": ["env.yaml", *chance.choice([[], [{"a": {"enabled": True}}]])]}}
    template = {
        "chart": f"../{NAME}",
        "namespace": "ci",
        "version": "0.14.2",
        "values": [URL | tidy(some_values(chance))],
    }
    entries = [
        {"name": "all", "inherit": [{"template": "runner"}]},
        *(some_release(chance, number) for number in range(3)),
    ]
    documents = [{"environments": environments}, {"templates": {"runner": template}, "releases": entries}]
    write(
        {"env.yaml": yaml.safe_dump(switches), "helmfile.yaml": yaml.safe_dump_all(documents).replace("'yes'", "yes")}
    )
    built = {
        one["name"]: (one["namespace"], one["version"]) for one in yaml.safe_load(run("helmfile", "build"))["releases"]
    }
    assert {one.name: (one.namespace.data, one.version.data) for one in releases({})}.items() <= built.items()
    assert ours() == shown(run("helmfile", "template", "--skip-deps"))
