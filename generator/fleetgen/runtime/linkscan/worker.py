"""The process that holds the devices. Its standard input is a socket to its supervisor."""

import ctypes
import json
import os
import queue
import signal
import socket
import sys
import threading
import traceback
from typing import Any

from .settings import Settings

_PR_SET_PDEATHSIG = 1


def main() -> None:
    if sys.platform == "linux":  # works even if a wedged call holds the interpreter's lock
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    supervisor = socket.socket(fileno=0)
    requests: queue.Queue[dict[str, Any]] = queue.Queue()
    threading.Thread(target=_read_until_orphaned, args=(supervisor, requests), daemon=True).start()

    def answer(**fields: Any) -> None:
        supervisor.sendall(json.dumps(fields).encode() + b"\n")

    try:
        settings = Settings(**requests.get())
        _choose_platform(settings.backend)
        from .probe import Probe, connect

        probe = Probe(connect(settings, requests.get()["port"]), settings)
        devices = [{"chip": chip, "host": settings.host, "kind": kind} for chip, kind in probe.local_kinds.items()]
        answer(chips=probe.chips, devices=devices)
        while True:
            request = requests.get()
            if request["action"] == "compile":
                probe.compile(tuple((tuple(a), tuple(b)) for a, b in request["batch"]))
                answer()
            else:
                seconds, corrupt = probe.run()
                answer(seconds=seconds, corrupt=corrupt)
    except ImportError as error:
        answer(fatal=f"{sys.executable} cannot scan: {error}. It needs JAX 0.6.2 or later")
        os._exit(1)
    except Exception as error:
        traceback.print_exc()
        answer(error=f"failed with {type(error).__name__}: {error}")
        os._exit(1)  # JAX's exit handlers would wait for the other hosts


def _choose_platform(backend: str) -> None:
    if backend == "gpu":  # naming the platform would demand both CUDA and ROCm
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        os.environ["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"  # as nvidia-smi numbers them
    else:
        os.environ["JAX_PLATFORMS"] = backend


def _read_until_orphaned(supervisor: socket.socket, requests: "queue.Queue[dict[str, Any]]") -> None:
    try:
        for line in supervisor.makefile("rb"):
            requests.put(json.loads(line))
    finally:
        os._exit(1)
