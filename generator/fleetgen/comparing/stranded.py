"""The jobs of workflows that a change leaves without a runner."""

from collections.abc import Collection

from fleetgen.pipeline import Project
from fleetgen.reports.data import distinct_jobs
from fleetgen.workflows.job import Job
from fleetgen.workflows.routing import Runners


def stranded_jobs(before: Project, after: Project, clusters: Collection[str]) -> list[Job]:
    """Jobs of today's workflows that a scale set in `clusters` took before the change, and that none takes now."""
    if not (after.jobs and (now := after.runners_of_jobs)):
        return []
    then = Runners(one for cluster in clusters for one in before.registered.get(cluster, ()))
    return distinct_jobs(job for job in after.jobs if then.route(job).running and not now.route(job).is_served)
