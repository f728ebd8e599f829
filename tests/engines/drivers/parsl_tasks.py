"""Usage: MODULE BLOCKS WORKERS. Runs tasks under a generated module, and notes where each ran."""

import json
import runpy
import sys
import tempfile
import time
from pathlib import Path

import parsl


@parsl.python_app(executors=["work"])
def whereabouts(meeting_place=None, expected=0):
    """At a meeting place, it holds its worker until as many as are expected have come."""
    import os
    import time

    block, rank = os.environ["PARSL_WORKER_BLOCK_ID"], os.environ["PARSL_WORKER_RANK"]
    node = os.environ.get("SLURMD_NODENAME")
    if meeting_place:
        (meeting_place / f"{block}-{node}-{rank}").touch()
        while len(os.listdir(meeting_place)) < expected:
            time.sleep(0.05)
    return {
        "block": block,
        "node": node,
        "rank": int(rank),
        "cpus": sorted(os.sched_getaffinity(0)),
        "devices": os.environ.get("CUDA_VISIBLE_DEVICES"),
        "rocm": [os.environ.get(f"{layer}_VISIBLE_DEVICES") for layer in ("ROCR", "HIP")],
        "note": os.environ.get("NOTE"),
    }


def main(module, blocks, workers):
    config = runpy.run_path(module)["make_config"](strategy_period=0.2)
    with parsl.load(config):
        place, everyone = Path(tempfile.mkdtemp(dir=".")).resolve(), blocks * workers
        together = [task.result() for task in [whereabouts(place, everyone) for _ in range(everyone)]]
        while any(manager["tasks"] for manager in config.executors[0].connected_managers()):
            time.sleep(0.05)
        serial = [whereabouts().result() for _ in range(20)]
    Path("seen.json").write_text(json.dumps({"together": together, "serial": serial}))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
