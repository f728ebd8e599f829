"""What some tests need from outside the repository. Without it they skip, except in CI, where they fail."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"


def lacking(reason):
    if os.environ.get("FLEETGEN_TEST_NO_SKIPS"):
        pytest.fail(reason)
    pytest.skip(reason)


def shared(name):
    path = SHARED / name
    if not path.exists():
        lacking(f"needs ../shared/{name}")
    return path


def programs(*names):
    if missing := [name for name in names if not shutil.which(name)]:
        lacking(f"needs {', '.join(missing)} on PATH; `make tools` installs them")


def checkout(variable):
    """A folder of another project's code. CI does not fetch it, so this skips there too."""
    if not os.environ.get(variable):
        pytest.skip(f"needs {variable}; see docs/development.md")
    return Path(os.environ[variable])
