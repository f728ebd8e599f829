import subprocess

from tests.support.sandbox import environment


def run(*command, cwd, status=0, **variables):
    """Another program, in an environment that does not lead back to the checkout."""
    env = {name: value for name, value in environment().items() if name != "PYTHONPATH"}
    env |= {name: str(value) for name, value in variables.items()}
    result = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True, timeout=900)
    assert result.returncode == status, f"{result.returncode}\n{result.stdout}{result.stderr}"
    return result
