"""The closing lines of a command. They go to standard error, whatever the format."""

import sys

from fleetgen.commands.common.printing import tally
from fleetgen.model.text import counted, printable
from fleetgen.pipeline import Project


def say(*lines: str) -> None:
    sys.stdout.flush()
    print(*map(printable, lines), sep="\n", file=sys.stderr)


def extent(project: Project) -> str:
    runners = sum(len(cluster.runners) for cluster in project.clusters.values())
    pools = sum(not pool.excluded for cluster in project.clusters.values() for pool in cluster.pools)
    return f"{counted(runners, 'runner')} and {counted(pools, 'pool')} in {counted(len(project.clusters), 'cluster')}"


def with_tally(sentence: str, project: Project) -> str:
    ignored = f"{project.ignored:,} ignored" if project.ignored else ""
    held_back = f"{project.held_back:,} more with --pedantic" if project.held_back else ""
    return "; ".join(filter(None, [sentence, tally(project), ignored, held_back])) + "."
