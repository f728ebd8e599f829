"""What a batch system is told about a def's jobs, beside their size."""

from typing import Literal

from msgspec import Struct

Scheduler = Literal["slurm", "pbspro"]
DIRECTIVE_PREFIXES: dict[Scheduler, str] = {"slurm": "#SBATCH", "pbspro": "#PBS"}


class BatchSettings(Struct, frozen=True):
    scheduler: Scheduler
    queue: str | None
    """Slurm calls it a partition."""
    account: str | None
    walltime: int | None
    """In seconds. None is no limit."""
    directives: str
    """The user's own lines for the script's header."""
    setup: str
    """Shell commands that come before the work: the def's variables, then the user's own."""
    qos: str | None = None
    clusters: str | None = None
    constraint: str | None = None
    """Slurm's node features: those for the def's location, and the user's own."""
    gres: str | None = None
    gpu_type: str | None = None
    """It may come from its own key, from `gres` or from a directive."""
    select_options: str = ""
    """Further resources for each PBS chunk, such as `system=polaris`."""

    @property
    def prefix(self) -> str:
        return DIRECTIVE_PREFIXES[self.scheduler]
