"""Supervisors as real processes, started from a folder laid out as the kubelet lays out a ConfigMap."""

import contextlib
import json
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest

from fleetgen.runtime import linkscan

PATIENCE = 120


class Pod:
    def __init__(self, entry_point, folder, arguments, environment):
        folder.mkdir()
        self.output, self.message, self._log = folder / "result.json", folder / "message", folder / "log"
        places = ["--output", self.output, "--termination-log", self.message]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, entry_point, *places, *arguments],
                env=os.environ | environment,
                stdout=log,
                stderr=log,
            )

    @property
    def log(self):
        return self._log.read_text()

    def wait_for(self, pattern):
        end = time.monotonic() + PATIENCE
        while True:
            running = self.process.poll() is None
            if found := re.search(pattern, self.log):
                return found
            assert running, self.log
            assert time.monotonic() < end, self.log
            time.sleep(0.02)

    def port(self):
        return int(self.wait_for(r"on port (\d+)\n")[1])

    def finish(self):
        """The exit status, and the result on the log's last line."""
        status = self.process.wait(PATIENCE)
        return status, json.loads(self.log.splitlines()[-1])


class Node:
    def __init__(self, root):
        self._root, self._pods = root, []
        self.mount = root / "linkscan"
        (self.mount / "..2026_01_01").mkdir(parents=True)
        (self.mount / "..data").symlink_to("..2026_01_01")
        for source in Path(linkscan.__file__).parent.glob("*.py"):
            (self.mount / "..data" / source.name).write_bytes(source.read_bytes())
            (self.mount / source.name).symlink_to(f"..data/{source.name}")

    def start(self, arguments, **environment):
        words = [*([] if "--gpus" in arguments else ["--backend", "cpu", "--topology", "2x4"]), *shlex.split(arguments)]
        folder = self._root / f"pod-{len(self._pods)}"
        self._pods.append(Pod(self.mount / "__main__.py", folder, words, environment))
        return self._pods[-1]

    def start_pair(self, arguments="", **environment):
        arguments += " --hosts 2 --leader 127.0.0.1"
        environment["FLEETGEN_SCAN_RUN"] = "this-run"
        leader = self.start(f"{arguments} --port 0", JOB_COMPLETION_INDEX="0", **environment)
        return leader, self.start(f"{arguments} --port {leader.port()}", TPU_WORKER_ID="1", **environment)

    def processes(self):
        """Supervisors and workers that run from this node's files."""
        found = []
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                if os.fsencode(self.mount) in path.read_bytes():
                    found.append(int(path.parent.name))
        return found

    def leftovers(self):
        end = time.monotonic() + 10
        while self.processes() and time.monotonic() < end:
            time.sleep(0.05)
        return self.processes()

    def shut_down(self):
        for pod in self._pods:
            pod.process.kill()
            pod.process.wait()


@pytest.fixture
def node(tmp_path):
    node = Node(tmp_path)
    yield node
    node.shut_down()


@pytest.fixture
def scripted_node(node):
    """With a probe that does as $SCRIPT says, in place of JAX."""
    (node.mount / "probe.py").write_bytes(Path(__file__).with_name("scripted_probe.py").read_bytes())
    return node
