"""Runs a task on each unit of an accelerator that is only a number, and notes where it may run."""

import json
import sys
from pathlib import Path

import ray
import ray_tasks
from ray_tasks import start, whereabouts

ray.cloudpickle.register_pickle_by_value(ray_tasks)
NAME, COUNT = sys.argv[1], int(sys.argv[2])


def asking(count):
    return {"num_gpus": count} if NAME == "GPU" else {"resources": {NAME: count}}


def held():
    return whereabouts() | {"units": sorted(map(int, ray.get_runtime_context().get_accelerator_ids()[NAME]))}


@ray.remote(num_cpus=0)
class Holder:
    def held(self):
        return held()


start(*((COUNT, {}) if NAME == "GPU" else (0, {NAME: COUNT})))
task = ray.remote(max_calls=0)(held)
seen = [ray.get(task.options(**asking(count)).remote()) for count in (1, 0, COUNT)]
actors = [Holder.options(**asking(COUNT // 2)).remote() for _ in range(2)]
seen += ray.get([actor.held.remote() for actor in actors])
ray.shutdown()
Path("seen.json").write_text(json.dumps(seen))
