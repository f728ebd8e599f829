"""Runs tasks and actors that know nothing of fleetgen on two logical GPUs, and notes where their threads may run."""

import json
import os
import threading
from contextlib import suppress
from pathlib import Path

import ray


def whereabouts():
    threads = []
    for thread in os.listdir("/proc/self/task"):
        with suppress(ProcessLookupError):
            threads.append(sorted(os.sched_getaffinity(int(thread))))
    return {"gpus": sorted(map(int, ray.get_gpu_ids())), "pid": os.getpid(), "threads": threads}


@ray.remote(num_cpus=0)
class Holder:
    def __init__(self):
        threading.Thread(target=threading.Event().wait, daemon=True).start()

    def whereabouts(self):
        return whereabouts()


def start(gpus, resources=None):
    ray.init(
        address="local",
        include_dashboard=False,
        _node_ip_address="127.0.0.1",
        _temp_dir=os.environ["HOME"],
        num_cpus=1,
        num_gpus=gpus,
        resources=resources,
        object_store_memory=100 * 2**20,
    )


def main():
    start(gpus=2)
    task = ray.remote(max_calls=0)(whereabouts)  # by default, Ray ends a worker after each task that has a GPU

    def run(gpus):
        return ray.get(task.options(num_gpus=gpus).remote())

    def hold(gpus):
        actor = Holder.options(num_gpus=gpus).remote()
        actors.append(ray.get(actor.whereabouts.remote()))
        return actor

    actors = []
    first, second = hold(1), hold(1)
    ray.kill(first)
    tasks = [run(1)]
    first = hold(1)
    ray.kill(second)
    tasks.append(run(1))
    ray.kill(first)
    tasks += [run(gpus) for gpus in (2, 1, 0, 1, 2, 0)]
    hold(2)
    ray.shutdown()
    Path("seen.json").write_text(json.dumps({"tasks": tasks, "actors": actors}))


if __name__ == "__main__":
    main()
