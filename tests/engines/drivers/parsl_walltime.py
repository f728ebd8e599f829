"""Usage: MODULE TASKS SECONDS. Gives each executor that many sleeping tasks, and counts those that fail."""

import json
import runpy
import sys
from pathlib import Path

import parsl


def sleep(seconds):
    import time

    time.sleep(seconds)


def main(module, count, seconds):
    config = runpy.run_path(module)["make_config"](strategy_period=1)
    with parsl.load(config):
        apps = {executor.label: parsl.python_app(sleep, executors=[executor.label]) for executor in config.executors}
        tasks = {label: [app(seconds) for _ in range(count)] for label, app in apps.items()}
        lost = {label: sum(task.exception() is not None for task in each) for label, each in tasks.items()}
    Path("seen.json").write_text(json.dumps(lost))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
