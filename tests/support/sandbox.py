"""A project in a scratch folder, and the ways that tests change and run it."""

import io
import json
import os
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from textwrap import dedent

import pytest
import yaml

from fleetgen.commands import app
from fleetgen.pipeline import build
from fleetgen.project.folder import Folder
from tests.support.autoscaler import check_ray_clusters, check_written_ray_clusters
from tests.support.needs import ROOT

ARM = "defs/cpu/arm.yaml"
H100 = "defs/gpu/h100.yaml"
POOLS = "defs/pools/pools.yaml"
CLUSTERS = "clusters.yaml"
SETTINGS = "fleetgen.yaml"

# Each file ends in the mapping or entry that tests most often append to.
SMALL = {
    CLUSTERS: """\
        defaults:
          arc: {chart_version: 0.14.2}
          arc-runners:
            github_config_url: https://github.com/acme
            github_secret_name: github-app
            runner_name_prefix: ci-
            container_mode: kubernetes-novolume
            runner_fleet: control
          nodepools:
            daemonsets: {cpu: 500m, memory: 1536Mi}
          location_labels: {rack: acme.dev/rack}
        clusters:
          east:
            region: us-east-2
            arc-runners: {runner_group: east}
          west:
            region: us-west-1
            modules: [pools, gpu]
            arc-runners: {runner_group: west}
            inventory:
              - {instance_type: p5.48xlarge, nodes: 4, location: {zone: us-west-1a, rack: r1}}
              - {instance_type: p5.48xlarge, nodes: 2, location: {zone: us-west-1c, rack: r1}}
        """,
    ARM: """\
        runner:
          name: arm
          instance_type: t4g.2xlarge
          vcpu: 6
          memory: 24Gi
          max_runners: 20
        """,
    H100: """\
        runner:
          name: h100
          instance_type: p5.48xlarge
          vcpu: 22
          memory: 225Gi
          gpu: 1
          max_runners:
            default: 8
            west: 48
        """,
    POOLS: """\
        fleets:
          - name: control
            instances: [{type: m7i.2xlarge}]
          - name: t4g
            instances: [{type: t4g.2xlarge, node_disk_size: 100}]
          - name: p5
            instances:
              - type: p5.48xlarge
                has_nvme: true
        """,
}


def environment(**more):
    """This environment, with its own `fleetgen` first on PATH and nothing that changes how that prints."""
    kept = {k: v for k, v in os.environ.items() if k not in ("GITHUB_ACTIONS", "NO_COLOR", "FLEETGEN_UPDATE")}
    return kept | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"} | more


class Sandbox:
    def __init__(self, root, files=None):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        for name, text in (files or {}).items():
            self.write(name, text)

    @classmethod
    def copy_of(cls, source, root, names=None):
        """The copy is writable even if the source is not."""
        for top in [source / name for name in names] if names else [source]:
            for file in filter(Path.is_file, [top, *top.rglob("*")]):
                target = root / file.relative_to(source)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target)
        return cls(root)

    @classmethod
    def example(cls, root):
        """The example fleet's inputs, without its templates/ and out/."""
        return cls.copy_of(ROOT, root, [CLUSTERS, SETTINGS, "defs"])

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else dedent(text).encode())
        return self

    def append(self, name, lines, indent=2):
        added = "".join(f"{' ' * indent}{line}\n" for line in dedent(lines).splitlines())
        return self.write(name, (self.read(name) + added).encode())

    def replace(self, name, old, new):
        text = self.read(name)
        assert text.count(old) == 1, f"{old!r} must occur once in {name}"
        return self.write(name, text.replace(old, new).encode())

    def extend(self, template, **blocks):
        """Writes a site's template that fills these blocks of the built-in one. Their text keeps its indentation."""
        filled = "".join(f"{{% block {name} %}}\n{text}\n{{% endblock %}}\n" for name, text in blocks.items())
        return self.write(f"templates/{template}", f'{{% extends "fleetgen/{template}" %}}\n{filled}')

    def output(self, text, path="manifests/site.yaml"):
        """Gives each cluster a file of the site's own."""
        self.write(SETTINGS, f"outputs: [{{template: site.yaml.j2, each: cluster, path: {path}}}]\n")
        return self.write("templates/site.yaml.j2", text)

    def with_limit_range(self):
        return self.replace(CLUSTERS, "    runner_fleet:", "    limit_range: true\n    runner_fleet:")

    def snapshot(self, folder="."):
        """The bytes of every file, by name."""
        top = self.root / folder
        files = (path for path in top.rglob("*") if path.is_file() and ".git" not in path.parts)
        return {path.relative_to(top).as_posix(): path.read_bytes() for path in files}

    def build(self, cluster=None):
        built = build(Folder(self.root), cluster, inspect=True)
        check_ray_clusters(built)
        return built

    def findings(self):
        return self.build().findings

    def rules(self):
        return sorted(finding.rule for finding in self.findings())

    def finding(self, rule):
        """The project's one finding, which must be of this rule."""
        findings = self.findings()
        assert [finding.rule for finding in findings] == [rule], findings
        return findings[0]

    def advice(self, rule):
        """The message and the hint of that finding, as "message; hint"."""
        finding = self.finding(rule)
        return f"{finding.message}; {finding.hint}"

    def marked(self, finding):
        """The text under a finding's caret."""
        _, line, column, width, _ = finding.origin
        return self.read(finding.origin.file).split("\n")[line - 1][column - 1 :][: width or None]

    def files(self, cluster):
        """What is rendered for a cluster, by path. The project must have no errors."""
        built = self.build()
        assert not built.has_errors, built.findings
        return built.files[cluster]

    def documents(self, cluster, path):
        return list(yaml.load_all(self.files(cluster)[path], yaml.CSafeLoader))

    def values(self, cluster, runner):
        return self.documents(cluster, f"values/{runner}.yaml")[0]

    def job_pod(self, cluster, runner):
        path = next(path for path in self.files(cluster) if path.endswith(f"/job-pod-{runner}.yaml"))
        return yaml.safe_load(self.documents(cluster, path)[0]["data"]["job-pod.yaml"])

    def run(self, *arguments, status=0, env=None, **options):
        """The real command, in a process of its own. `status=None` accepts any."""
        command = [sys.executable, "-m", "fleetgen", *map(str, arguments)]
        options = {"cwd": self.root, "capture_output": True, "text": True, "timeout": 120} | options
        result = subprocess.run(command, env=environment(**(env or {})), **options)
        assert "Traceback" not in (result.stderr or ""), result.stderr
        assert status in (None, result.returncode), f"{result.returncode}\n{result.stdout}{result.stderr}"
        if arguments[:1] == ("generate",) and result.returncode == 0:
            check_written_ray_clusters(self.root)
        return result

    def call(self, *arguments, status=0):
        """As `run`, but in this process, which spares the start."""
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        with chdir(self.root), redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as ended:
            app.run(list(map(str, arguments)))
        texts = [stream.buffer.getvalue().decode() for stream in (out, err)]
        assert "Traceback" not in texts[1], texts[1]
        assert status in (None, ended.value.code), f"{ended.value.code}\n{''.join(texts)}"
        if arguments[:1] == ("generate",) and ended.value.code == 0:
            check_written_ray_clusters(self.root)
        return subprocess.CompletedProcess(arguments, ended.value.code, *texts)

    def json(self, *arguments, status=0, **options):
        return json.loads(self.run(*arguments, "--format", "json", status=status, **options).stdout)

    def git(self, *arguments, check=True):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        command = ["git", *identity, *map(str, arguments)]
        return subprocess.run(command, cwd=self.root, env=environment(), capture_output=True, text=True, check=check)

    def commit(self):
        self.git("init", "-q")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Change the fleet")
        return self
