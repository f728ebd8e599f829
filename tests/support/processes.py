"""Child processes under harder conditions: bound by file modes, or killed part of the way."""

import ctypes
import itertools
import multiprocessing
import os
import signal
import sys

_PR_CAPBSET_DROP, _CAP_DAC_OVERRIDE, _CAP_DAC_READ_SEARCH = 24, 1, 2


def obey_file_modes():
    """For `preexec_fn`. Root, whom CI may run as, gives up its right to read anything."""
    if os.geteuid() == 0:
        for capability in (_CAP_DAC_OVERRIDE, _CAP_DAC_READ_SEARCH):
            ctypes.CDLL(None).prctl(_PR_CAPBSET_DROP, capability, 0, 0, 0)


def killed_at(step, run):
    """Whether `run`, in a process of its own, got as far as that step of writing and was killed there."""

    def child():
        steps = itertools.count()

        def hook(event, arguments):
            writes = event in ("os.mkdir", "os.rename", "os.remove", "os.rmdir")
            if (writes or (event == "open" and arguments[1] == "x")) and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.dont_write_bytecode = True
        sys.addaudithook(hook)
        run()

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0
