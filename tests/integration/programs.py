import subprocess
from pathlib import Path

from tests.support.sandbox import environment


def run(*command, cwd, status=0, **variables):
    """Another program, in an environment that does not lead back to the checkout."""
    env = {name: value for name, value in environment().items() if name != "PYTHONPATH"}
    env |= {name: str(value) for name, value in variables.items()}
    result = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True, timeout=900)
    assert result.returncode == status, f"{result.returncode}\n{result.stdout}{result.stderr}"
    return result


def plant_modules(checkout):
    """Adds modules that each leave a mark if they run. Returns the folder of the marks."""
    marks = Path(checkout.root.parent / "marks")
    marks.mkdir()
    names = ["venv.py", "pip.py", "ensurepip.py", "sitecustomize.py", "usercustomize.py", "hatchling.py", "yaml.py"]
    for name in (*names, "fleetgen/__init__.py", "fleetgen/__main__.py"):
        checkout.write(name, f"open({str(marks / name.replace('/', '-'))!r}, 'w').close()\n")
    return marks
