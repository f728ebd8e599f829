"""A real Slurm on loopback, run by the current user. Its nodes are all this machine, and claim any size."""

import getpass
import ipaddress
import os
import secrets
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from scripts.control_plane import free_ports
from tests.support import needs

_SETTINGS = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={home}/munge.socket
PluginDir={plugins}
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool-%n
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=1
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
GresTypes=gpu
KillWait=1
"""


class Node(NamedTuple):
    name: str
    cores: int = 8
    threads_per_core: int = 2
    memory_gib: int = 64
    gpus: int = 4
    gpu_type: str = "a100"


class Slurm:
    def __init__(self, home):
        self.env = {"SLURM_CONF": str(home / "slurm.conf"), "LD_LIBRARY_PATH": f"{_plugins()}:{_plugins().parent}"}
        """What Slurm's commands need in their environment."""

    def run(self, *command, **options):
        """What one of Slurm's commands prints. It must succeed."""
        options = {"env": os.environ | self.env, "timeout": 120} | options
        result = subprocess.run(command, capture_output=True, text=True, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def jobs(self):
        """The state of each job that has not ended."""
        return self.run("squeue", "--noheader", "--format=%T").split()

    def cancel_all(self):
        self.run("scancel", "--me")
        wait_until(lambda: not self.jobs(), "Slurm's jobs to end")


def wait_until(condition, what):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)


def _plugins():
    """The packages may be unpacked anywhere, so the paths that were compiled into them do not hold."""
    return next(Path(shutil.which("slurmctld")).resolve().parents[1].glob("lib/*/slurm-wlm"))


def _configure(home, nodes):
    port, *ports = free_ports(1 + len(nodes))
    host = socket.gethostname().partition(".")[0]
    lines = [_SETTINGS.format(home=home, host=host, port=port, user=getpass.getuser(), plugins=_plugins())]
    devices = []
    for node, node_port in zip(nodes, ports, strict=True):
        lines.append(
            f"NodeName={node.name} NodeHostname={host} NodeAddr=127.0.0.1 Port={node_port} Sockets=1 "
            f"CoresPerSocket={node.cores} ThreadsPerCore={node.threads_per_core} RealMemory={node.memory_gib * 1024}"
            + (f" Gres=gpu:{node.gpu_type}:{node.gpus}" if node.gpus else "")
        )
        for index in range(node.gpus):
            device = home / f"{node.name}-gpu{index}"
            device.symlink_to(os.devnull)  # for a plain file, Slurm sets no variables
            devices.append(f"NodeName={node.name} Name=gpu Type={node.gpu_type} File={device}")
    lines.append("PartitionName=batch Nodes=ALL Default=YES")
    (home / "slurm.conf").write_text("\n".join(lines) + "\n")
    (home / "gres.conf").write_text("\n".join(devices) + "\n")
    (home / "munge.key").touch(0o600)
    (home / "munge.key").write_bytes(secrets.token_bytes(32))


@contextmanager
def _daemon(log, env, *command):
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output, env=env) as child:
        try:
            yield
        finally:
            child.kill()


@contextmanager
def slurm_cluster(home, nodes):
    """Its one partition is `batch`. The daemons' logs are in `home`, whose path must be short enough for a socket."""
    needs.programs("munged", "slurmctld", "slurmd", "slurmstepd", "sbatch", "srun")
    # The daemons listen where the host's name points.
    if not ipaddress.ip_address(socket.gethostbyname(socket.gethostname())).is_loopback:
        needs.lacking("needs a host name that resolves to loopback")
    _configure(home, nodes)
    slurm = Slurm(home)
    env = os.environ | slurm.env
    files = {"socket": "munge.socket", "key-file": "munge.key", "pid-file": "munge.pid", "seed-file": "munge.seed"}
    munged = ["munged", "--foreground", "--force", *(f"--{flag}={home / name}" for flag, name in files.items())]
    slurmd = ["slurmd", "-D", "-d", shutil.which("slurmstepd"), "-N"]
    with ExitStack() as stack:
        stack.enter_context(_daemon(home / "munged.log", env, *munged))
        wait_until((home / "munge.socket").exists, f"munged in {home}")
        stack.enter_context(_daemon(home / "slurmctld.log", env, "slurmctld", "-D"))
        for node in nodes:
            stack.enter_context(_daemon(home / f"{node.name}.log", env, *slurmd, node.name))
        wait_until(lambda: slurm.run("sinfo", "--noheader", "--format=%T").split() == ["idle"], f"Slurm in {home}")
        stack.callback(slurm.cancel_all)
        yield slurm
