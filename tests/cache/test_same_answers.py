"""With and without the cache, a run prints the same, writes the same and has the same status."""

import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest

from fleetgen import cache
from fleetgen.commands import main
from tests.support.needs import ROOT
from tests.support.sandbox import ARM, CLUSTERS, H100, SETTINGS, SMALL, Sandbox, environment

pytestmark = pytest.mark.slow
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
TEMPLATE, SCRIPT, AGENT = "templates/arc/values.yaml.j2", "defs/cpu/scripts/boot.sh", "cluster/agent.yaml"
CALLER, CALLEE = ".github/workflows/ci.yml", ".github/workflows/shared.yml"
FURTHER = {
    SETTINGS: "workflows: [.github/workflows]\nlabel_domain: aa.example\n",
    "defs/cpu/spare.yaml": "fleet: {name: spare, instances: [{type: m7i.large, user_data_script: scripts/boot.sh}]}\n",
    SCRIPT: "#!/bin/bash\necho 11\n",
    AGENT: """\
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: kube-system}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      tolerations: [{operator: Exists}]
      containers: [{name: agent, image: agent, resources: {requests: {memory: 100Mi}}}]
""",
    CALLER: "on: push\njobs:\n  a: {uses: ./.github/workflows/shared.yml, with: {runner: ubuntu-24.04}}\n",
    CALLEE: "on: {workflow_call: {inputs: {runner: {type: string}}}}\njobs:\n  b: {runs-on: '${{ inputs.runner }}'}\n",
}
OVERRIDE = """\
{% extends "fleetgen/arc/values.yaml.j2" %}
{% block spec %}
{{ super() }}
    priorityClassName: p1
{% endblock %}
"""
COMMANDS = [
    *(["validate"], ["validate"], ["validate", "--format", "json"], ["validate", "--cluster", "west", "--strict"]),
    *(["generate"], ["generate", "--check"], ["generate", "--check"], ["lint", "out/west"], ["diff"]),
    ["set", "arm", "memory", "20Gi"],
]


def a_project(root):
    project = Sandbox(root, SMALL | FURTHER).replace(CLUSTERS, "  west:\n", "  west:\n    existing: [cluster/*.yaml]\n")
    for command in ("init", "add .", "-c user.name=a -c user.email=a@example.com commit -m fleet"):
        subprocess.run(["git", *command.split()], cwd=root, check=True, capture_output=True)
    return project


def run(root, arguments, folder):
    """In a fork, which spares the imports. Without a `folder` there is no cache."""
    if (child := os.fork()) == 0:
        status = 99
        try:
            os.chdir(root)
            for number in (1, 2):
                os.dup2(os.open(f"{root}.{number}", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), number)
            os.environ["FLEETGEN_CACHE_DIR"] = str(folder)
            sys.argv = ["fleetgen", *arguments, *([] if folder else ["--no-cache"])]
            main()
        except SystemExit as end:
            status = end.code
        finally:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    printed = [root.with_name(f"{root.name}.{number}").read_text().replace(str(root), "") for number in (1, 2)]
    return status, printed, {name: text for name, text in Sandbox(root).snapshot().items() if ".git/" not in name}


def edit(root, chance):
    """Makes one edit. The same `chance` makes the same edit in a copy."""
    rendered = sorted(str(path.relative_to(root)) for path in root.glob("out/**/*.*") if path.is_file())
    name = chance.choice(
        [ARM, ARM, H100, CLUSTERS, CLUSTERS, TEMPLATE, *FURTHER, *chance.sample(rendered, min(2, len(rendered)))]
    )
    path, original = root / name, (SMALL | FURTHER | {TEMPLATE: OVERRIDE}).get(name)
    how = chance.choice(
        ["digit", "digit", "digit", "hidden digit", "line", "restore", "restore", "delete", "link", "mode"]
    )
    text = path.read_text() if path.is_file() else ""
    digits = [found.start() for found in re.finditer("[1-9]", text)]
    if "digit" in how and digits:
        before, at = path.stat(), chance.choice(digits)
        path.write_text(f"{text[:at]}{chance.randint(1, 4)}{text[at + 1 :]}")
        if how == "hidden digit":
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    elif how == "line" and text:
        path.write_text(chance.choice(["\n", "# fleetgen: ignore[not-checked]\n"]) + text)
    elif how == "delete" and name != CLUSTERS:
        path.unlink(missing_ok=True)
    elif how == "link" and text and not path.is_symlink():
        target = path.rename(chance.choice([root, root.parent]) / f".moved-{chance.random()}")
        path.symlink_to(os.path.relpath(target, path.parent))
    elif how == "mode" and text:
        path.chmod(chance.choice([0o444, 0o644, 0o755]))
    elif original:
        path.unlink(missing_ok=True)
        Sandbox(root).write(name, original)


def repair(root):
    for name, text in (SMALL | FURTHER).items():
        (root / name).unlink(missing_ok=True)
        Sandbox(root).write(name, text)
    Sandbox(root).replace(CLUSTERS, "  west:\n", "  west:\n    existing: [cluster/*.yaml]\n")


@pytest.mark.parametrize("seed", range(6))
def test_random_edits(tmp_path, seed):
    cached = a_project(tmp_path / "a/fleet").root
    plain = shutil.copytree(cached, tmp_path / "b/fleet")
    Sandbox(cached).build()  # loads what the forks need
    chance, statuses = random.Random(seed), []
    commands = [["generate"], *chance.sample(COMMANDS, 3)]
    for _ in range(50):
        edits, arguments = chance.random(), chance.choice(commands)
        for root in (cached, plain):
            repair(root) if statuses[-2:] == [1, 1] else edit(root, random.Random(edits))
        expected = run(plain, arguments, None)
        assert run(cached, arguments, tmp_path / "cache") == expected
        statuses.append(expected[0])
    assert {0, 1} <= set(statuses) <= {0, 1, 2, 3}
    assert len(list(tmp_path.glob("cache/entries/*/*"))) > 20


def test_a_changed_package_with_the_same_version_size_and_time(project, tmp_path):
    package = shutil.copytree(ROOT / "generator/fleetgen", tmp_path / "installed/fleetgen")
    template = shutil.copytree(ROOT / "templates", package / "templates") / "arc/helmfile.yaml.j2"
    variables = {"PYTHONPATH": str(package.parent)}
    project.run("generate", env=variables)
    project.run("generate", "--check", env=variables)
    before = template.stat()
    template.write_text(template.read_text().replace("createNamespace: true", "createNamespace: null"))
    os.utime(template, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "helmfile.yaml" in project.run("generate", "--check", env=variables, status=1).stdout


def test_runs_at_once_and_killed_runs(project, tmp_path):
    variables = {"FLEETGEN_CACHE_DIR": str(tmp_path / "cache")}
    command, chance = [sys.executable, "-m", "fleetgen", "validate", "--format", "json"], random.Random(0)
    for cap in (47, 49, 46):
        project.write(H100, SMALL[H100].replace("west: 48", f"west: {cap}"))
        started, expected = time.monotonic(), project.run(*command[3:], "--no-cache", status=None).stdout
        duration = time.monotonic() - started
        options = {"cwd": project.root, "env": environment(**variables), "text": True}
        runs = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options) for _ in range(4)]
        for victim in runs[:2]:
            time.sleep(chance.uniform(0.6, 1.1) * duration)
            victim.send_signal(signal.SIGKILL)
        assert [other.communicate()[0] for other in runs][2:] == [expected] * 2
        assert project.run(*command[3:], env=variables, status=None).stdout == expected


@pytest.mark.parametrize("state", ["a file", "damaged", "half written"])
def test_a_cache_that_cannot_be_used_changes_nothing(project, tmp_path, state):
    variables = {"FLEETGEN_CACHE_DIR": str(folder := tmp_path / "cache")}
    expected = project.run("validate", env=variables).stderr
    for entry in folder.glob("entries/*/*"):
        entry.write_bytes(os.urandom(200) if state == "damaged" else entry.read_bytes()[:-9])
    if state == "a file":
        shutil.rmtree(folder)
        folder.touch()
    assert project.run("validate", env=variables).stderr == expected


@pytest.mark.parametrize("name", [ARM, TEMPLATE, SCRIPT, AGENT, CALLER, "templates/secret.yaml.j2"])
def test_no_credential_is_kept(tmp_path, monkeypatch, name):
    project = a_project(tmp_path / "fleet").write(TEMPLATE, OVERRIDE)
    project.append(SETTINGS, "outputs: [{template: secret.yaml.j2, each: cluster, path: secret.yaml}]", indent=0)
    project.write("templates/secret.yaml.j2", "token: WORD\n")
    text = project.read(name)
    leaking = (
        re.sub(r"WORD|p1|11|ubuntu-24.04|(?<=image: )agent", TOKEN, text)
        if name != ARM
        else f"{text}  env: {{A: {TOKEN}}}\n"
    )
    assert leaking != text
    project.write(name, leaking).run("validate", env={"FLEETGEN_CACHE_DIR": str(tmp_path / "cache")}, status=None)
    monkeypatch.setattr(cache, "_folder", str(tmp_path / "cache/entries"))
    entries = [cache.load(entry.name) for entry in tmp_path.glob("cache/entries/*/*")]
    assert entries
    assert not any(TOKEN.encode() in entry for entry in entries)


def test_no_cache_leaves_no_trace(project, tmp_path):
    for arguments in (["--no-cache", "validate"], ["validate", "--no-cache"]):
        project.run(*arguments, env={"FLEETGEN_CACHE_DIR": str(tmp_path / "cache")})
    assert not (tmp_path / "cache").exists()
