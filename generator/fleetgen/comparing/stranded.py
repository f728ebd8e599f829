"""The jobs of workflows that a change leaves without a runner."""

from collections.abc import Collection, Sequence

from fleetgen.comparing.wording import Item, Lists, Section
from fleetgen.model.text import counted
from fleetgen.pipeline import Project
from fleetgen.reports.data import distinct_jobs, job_text
from fleetgen.workflows.job import Job
from fleetgen.workflows.routing import Runners


def stranded_jobs(before: Project, after: Project, clusters: Collection[str]) -> list[Job]:
    """Jobs of today's workflows that a scale set in `clusters` took before the change, and that none takes now."""
    if not (after.jobs and (now := after.runners_of_jobs)):
        return []
    then = Runners(one for cluster in clusters for one in before.registered.get(cluster, ()))
    return distinct_jobs(job for job in after.jobs if then.route(job).running and not now.route(job).is_served)


def stranded_section(jobs: Sequence[Job], lists: Lists) -> Section:
    by_target: dict[str, list[str]] = {}
    for job in jobs:
        by_target.setdefault(job.target, []).append(job_text(job))
    items = (Item(f"asking for {target}:", lists.cut(some, 4)) for target, some in by_target.items())
    return Section(f"No runner is left for {counted(len(jobs), 'job')}", lists.few(items, 6))
