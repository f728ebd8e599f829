"""A project with one cluster, one machine and one runner, `work`."""

import yaml

from tests.support.sandbox import Sandbox

_CLUSTER = {
    "nodepools": {"provisioner": "none"},
    "parsl": {"address": "127.0.0.1"},  # without one, Parsl probes outside hosts
    "ray": {"image": "rayproject/ray:2.61.0"},
    "inventory": [
        {"instance_type": "box", "hosts": f"{rack}n[1-2]", "location": {"zone": "hall", "rack": rack}}
        for rack in ("r1", "r2")
    ],
}


class Lab(Sandbox):
    def define(self, engine, gpus=2, **keys):
        """The machine is large, so that it has whichever CPU ids the tests may use."""
        machine = {"name": "box", "vcpu": 4096, "memory": "64Gi", "disk": 100, "accelerators": {"count": gpus}}
        machine["numa"] = [{"cpus": "0-4095", "accelerators": list(range(gpus))}]
        runner = {"name": "work", "engine": engine, "instance_type": "box", "vcpu": 8, "memory": "8Gi", "gpu": gpus}
        documents = [{"machine": machine}, {"runner": runner | {"max_runners": 2} | keys}]
        self.write("clusters.yaml", yaml.safe_dump({"clusters": {"lab": _CLUSTER}}))
        return self.write("defs/lab/work.yaml", yaml.safe_dump_all(documents).encode())

    def on_batch_nodes(self, nodes=2, resource="nvidia.com/gpu", parsl=None, **keys):
        """Nodes like those of tests.support.slurm, and a small Parsl runner on them. Slurm is the default provider."""
        machine = {"name": "box", "vcpu": 16, "threads_per_core": 2, "memory": "64Gi"}
        machine["accelerators"] = {"count": 4, "resource": resource}
        machine["numa"] = [{"cpus": "0-15", "accelerators": [0, 1, 2, 3]}]
        runner = {"name": "work", "engine": "parsl", "instance_type": "box", "vcpu": 2, "memory": "1Gi"}
        runner |= {"max_runners": 1, "parsl": {"provider": "slurm"} | (parsl or {})} | keys
        cluster = _CLUSTER | {"inventory": [{"instance_type": "box", "hosts": f"n[1-{nodes}]"}]}
        self.write("clusters.yaml", yaml.safe_dump({"clusters": {"lab": cluster}}))
        return self.write("defs/lab/work.yaml", yaml.safe_dump_all([{"machine": machine}, {"runner": runner}]).encode())

    def parsl_module(self):
        self.write("out/lab.py", self.files("lab")["parsl/lab.py"].encode())
        return self.root / "out/lab.py"

    def stand_in(self, program, script):
        """Returns the folder to put on PATH."""
        self.write(f"bin/{program}", f"#!/bin/sh\n{script}\n")
        (self.root / "bin" / program).chmod(0o755)
        return self.root / "bin"
