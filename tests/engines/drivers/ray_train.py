"""Trains nothing under Ray Train, on four logical GPUs, and notes where each worker's threads may run."""

import json
import os
import tempfile
from pathlib import Path

import ray
import ray.train
import ray_tasks
from ray.train.backend import Backend, BackendConfig
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer


class SharedGpus(Backend):
    share_cuda_visible_devices = True  # as PyTorch's backend has it


class SharedGpusConfig(BackendConfig):
    @property
    def backend_cls(self):
        return SharedGpus


def work(config):
    rank = ray.train.get_context().get_local_rank()
    seen = {"visible": os.environ["CUDA_VISIBLE_DEVICES"], "without_rank": ray_tasks.whereabouts()}
    os.environ["LOCAL_RANK"] = str(rank)  # PyTorch's backend does that too
    Path(config["folder"], f"{rank}.json").write_text(json.dumps(seen | {"with_rank": ray_tasks.whereabouts()}))


def train():
    with tempfile.TemporaryDirectory() as folder:
        DataParallelTrainer(
            work,
            train_loop_config={"folder": folder},
            backend_config=SharedGpusConfig(),
            scaling_config=ray.train.ScalingConfig(num_workers=2, use_gpu=True, resources_per_worker={"GPU": 2}),
            run_config=ray.train.RunConfig(storage_path=os.environ["HOME"]),
        ).fit()
        return [json.loads(path.read_text()) for path in sorted(Path(folder).iterdir())]


if __name__ == "__main__":
    ray.cloudpickle.register_pickle_by_value(ray_tasks)
    ray_tasks.start(gpus=4)
    seen = train()
    ray.shutdown()
    Path("seen.json").write_text(json.dumps(seen))
