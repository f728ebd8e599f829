"""Starts the package from wherever it lies: `python3 /opt/fleetgen/linkscan/__main__.py`."""

import importlib
import importlib.util
import os
import sys

if __name__ == "__main__":
    # In a ConfigMap each file is a symlink into a dated folder, which Python has put first on the path.
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(os.path.realpath(__file__))]
    spec = importlib.util.spec_from_file_location("linkscan", os.path.join(folder, "__init__.py"))
    assert spec
    sys.modules["linkscan"] = importlib.util.module_from_spec(spec)
    role = "worker" if sys.argv[1:] == ["--worker"] else "main"
    sys.exit(importlib.import_module(f"linkscan.{role}").main())
