"""Stands in for probe.py, to stage the failures that CPU devices cannot have."""

import json
import os
import signal
import threading

SCRIPT = os.environ.get("SCRIPT", "")
BANDWIDTHS = json.loads(os.environ.get("BANDWIDTHS", "{}"))  # GB/s, by pair of GPUs


def reach(stage):
    if f"hang-at-{stage}" == SCRIPT:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        print("wedged", flush=True)
        threading.Event().wait()
    if f"die-at-{stage}" == SCRIPT:
        os._exit(0)
    if f"raise-at-{stage}" == SCRIPT:
        raise RuntimeError("no devices here")


def connect(settings, port):
    reach("start")
    chips = settings.fabric.chips()
    return {"missing-chip": chips[:-1], "extra-chip": [*chips, (2, 0)]}.get(SCRIPT, chips)


class Probe:
    def __init__(self, chips, settings):
        self.chips, self._faults = chips, settings.faults()
        self.local_kinds = dict.fromkeys(chips[settings.host_index :: settings.hosts], "Scripted")
        self._gigabytes = settings.payload_bytes / 1e9

    def compile(self, batch):
        reach("compile")
        self._batch = batch

    def run(self):
        reach("run")
        if any(self._faults.get(link) == "hang" for link in self._batch):
            print("wedged", flush=True)
            threading.Event().wait()
        seconds = max(self._gigabytes / BANDWIDTHS[f"{a[0]}-{b[0]}"] for a, b in self._batch) if BANDWIDTHS else 0.001
        return seconds, [link[1] for link in self._batch if self._faults.get(link) == "corrupt"]
