import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.engines.lab import Lab
from tests.support.sandbox import environment


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path / "lab")


@pytest.fixture(scope="session")
def cpus():
    """Two CPUs that this process may use."""
    usable = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    if len(usable) < 2:
        pytest.skip("pinning shows only on Linux, with two CPUs")
    return usable[:2]


@pytest.fixture(scope="session")
def drive():
    """Runs one of the drivers in `folder`, and returns what it saw. Nothing that it started outlives it."""

    def drive(driver, folder, *arguments, **env):
        command = [sys.executable, Path(__file__).with_name("drivers") / driver, *map(str, arguments)]
        log = folder / "driver.log"
        with log.open("w") as output:
            options = {"stdout": output, "stderr": output, "start_new_session": True}
            process = subprocess.Popen(command, cwd=folder, env=environment(**env), **options)
            try:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(timeout=300)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        assert process.wait() == 0, log.read_text()[-5000:]
        return json.loads((folder / "seen.json").read_text())

    return drive
