"""What one scan is asked to do. Each field is a flag of the same name."""

import re
import socket
from dataclasses import dataclass

from .classes import Classes, nvlinks, parse_classes
from .geometry import MAX_GPUS, AllPairs, Fabric, Link, Torus, link_between, links_of

BACKENDS = ("tpu", "gpu", "cpu")
FAULTS = ("hang", "corrupt", "slow", "crash")
# CPU devices have no links, and their timings are the scheduler's noise. Anything quicker counts as this.
REHEARSAL_SECONDS = 0.1
LEAST_NVLINK_BANDWIDTH = 10e9  # bytes a second each way: well under the nominal figure of every generation
LAUNCH_SECONDS = 0.001
GRACE = 180  # seconds that a scan has to stop its workers and to leave its result

_CHIP = "([0-9]{1,5}(?:,[0-9]{1,5})*)"
_RANGES = {
    "hosts": (1, 4096),
    "port": (0, 65_535),
    "startup_deadline": (0.1, 86_400),
    "compile_deadline": (0.1, 86_400),
    "run_deadline": (0.1, 86_400),
    "due_in": (1, 10**9),
    "max_restarts": (0, 10_000),
    "payload_mib": (1, 4096),
    "slow_fraction": (0, 1),
    "min_bandwidth": (0, 1_000_000),
}


def flag(field: str) -> str:
    return "--" + field.replace("_", "-")


@dataclass(frozen=True)
class Settings:
    backend: str = "tpu"
    topology: str | None = None
    gpus: int | None = None
    link_classes: str | None = None
    hosts: int = 1
    host_name: str = ""
    host_index: int = 0
    leader: str = "127.0.0.1"
    port: int = 7470  # 0: the leader takes a free one and logs it
    run_id: str = ""
    output: str | None = None
    termination_log: str | None = None
    startup_deadline: float = 600  # seconds: for the hosts to meet, and again for each start of JAX
    compile_deadline: float = 300
    run_deadline: float = 60  # the data takes milliseconds, but NCCL connects a pair on first use
    due_in: float | None = None  # seconds after the time for which a CronJob's job was scheduled
    driver_folder: str | None = None  # where the node mounts the GPUs' driver, if not on the usual paths
    max_restarts: int = 50
    payload_mib: int = 256  # large enough that the transfer, not the launch, is what is timed
    slow_fraction: float | None = None  # by default, the fabric's
    min_bandwidth: float | None = None  # GB/s
    inject: tuple[str, ...] = ()

    @property
    def fabric(self) -> Fabric:
        return AllPairs(self.gpus or 0) if self.topology is None else Torus.parse(self.topology)

    @property
    def classes(self) -> Classes:
        return parse_classes(self.link_classes, self.gpus or 0)

    @property
    def host(self) -> str:
        return self.host_name or socket.gethostname()

    @property
    def payload_bytes(self) -> int:
        # In a rehearsal, every chip's buffers come out of one machine's memory.
        return 64 * 1024 if self.backend == "cpu" else self.payload_mib * 2**20

    @property
    def probe_deadline(self) -> float:
        # JAX's CPU collectives abort after 30 s, which would turn a hang into a crash.
        return min(self.run_deadline, 20) if self.backend == "cpu" else self.run_deadline

    @property
    def on_loopback(self) -> bool:
        return self.leader in ("127.0.0.1", "localhost")

    @property
    def identity(self) -> str:
        """What the supervisors of one scan have in common."""
        return f"{self.run_id} {self.backend} {self.fabric} {self.hosts} {self.payload_bytes}"

    def least_expected(self, link_class: str) -> float:
        """The GB/s that a healthy link of this class reaches on any machine."""
        if self.backend == "cpu":
            return self.payload_bytes / REHEARSAL_SECONDS / 1e9
        if not (width := nvlinks(link_class)):
            return 0.0
        return self.payload_bytes / (LAUNCH_SECONDS + self.payload_bytes / width / LEAST_NVLINK_BANDWIDTH) / 1e9

    def faults(self) -> dict[Link, str]:
        links = set(links_of(self.fabric))
        faults: dict[Link, str] = {}
        for text in self.inject:
            found = re.fullmatch(f"({'|'.join(FAULTS)}):{_CHIP}-{_CHIP}", text.replace(" ", "").lower())
            if not found:
                raise ValueError(f"--inject {text}: expected KIND:0,0-0,1, where KIND is {', '.join(FAULTS)}")
            link = link_between(*(tuple(map(int, chip.split(","))) for chip in found.group(2, 3)))
            if link not in links:
                raise ValueError(f"--inject {text}: that is not a link of {self.fabric}")
            if faults.setdefault(link, found[1]) != found[1]:
                raise ValueError(f"--inject {text}: that link already has another fault")
        return faults

    def check(self) -> None:
        """Raises ValueError unless a scan can run like this."""
        for field, (low, high) in _RANGES.items():
            value = getattr(self, field)
            if value is not None and not low <= value <= high:
                raise ValueError(f"{flag(field)} must be from {low} to {high}")
        if self.backend not in BACKENDS:
            raise ValueError(f"--backend must be one of {', '.join(BACKENDS)}")
        self._check_layout()
        try:
            _ = self.classes
        except ValueError as error:
            raise ValueError(f"--link-classes: {error}") from None
        if self.faults() and self.backend != "cpu":
            raise ValueError("--inject is for rehearsals, with --backend cpu")

    def _check_layout(self) -> None:
        if (self.topology is None) == (self.gpus is None):
            raise ValueError("give either --topology or --gpus")
        if self.gpus is not None and not 1 <= self.gpus <= MAX_GPUS:
            raise ValueError(f"--gpus must be from 1 to {MAX_GPUS}")
        if self.link_classes and self.gpus is None:
            raise ValueError("--link-classes is for GPUs")
        if self.backend == ("gpu" if self.gpus is None else "tpu"):
            raise ValueError(f"--backend {self.backend} cannot scan {self.fabric}")
        if len(self.fabric.chips()) % self.hosts:
            raise ValueError(f"{self.hosts} hosts cannot share {len(self.fabric.chips())} chips evenly")
        if not 0 <= self.host_index < self.hosts:
            raise ValueError(f"the host index must be from 0 to {self.hosts - 1}")
