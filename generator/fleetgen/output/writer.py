"""Carries out a plan, so that a kill at any moment leaves every file whole and no wanted file missing.

All new content is staged first, so a full disk changes nothing. Nothing is synced: one fsync for each file
would cost more than the rest of a run, and `out/` can be generated again after a power cut.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from fleetgen.errors import UnfinishedError
from fleetgen.model.output import RECORD
from fleetgen.output.plan import STAGING, Plan

Step = tuple[str, bytes | dict[str, bytes] | None]
"""A path below the output folder, and a file's new content or all the files of a new folder. None removes it."""


def write(plan: Plan) -> None:
    steps = _steps(plan)
    staging = plan.folder / STAGING
    if plan.has_staging:
        _remove(staging)
    if not steps:
        return
    existed = plan.folder.exists()
    try:
        _check_writable(plan, steps)
        _stage(staging, steps)
    except OSError as error:
        shutil.rmtree(staging if existed else plan.folder, ignore_errors=True)
        raise UnfinishedError(f"cannot write {plan.name}: {error}", "nothing was changed") from None
    try:
        _commit(str(plan.folder), steps)
    except OSError as error:
        hint = "every file is whole, old or new; run `fleetgen generate` again to finish"
        raise UnfinishedError(f"cannot write {plan.name}: {error}", hint) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def forget_notices(plan: Plan) -> None:
    for file in (*plan.unprinted, *(notice.file for notice in plan.notices)):
        (plan.folder / file).unlink(missing_ok=True)


def _steps(plan: Plan) -> list[Step]:
    """The steps in an order that is safe to stop anywhere.

    First come the notices and a record that owns both the old and the new files. Then come the files in subfolders,
    the files at the top that may refer to those, the removals, and the final record.
    """
    stages: list[list[Step]] = [[], [], [], [], []]
    claims, writes, indexes, removals, records = stages
    claims += [(notice.file, notice.encoded()) for notice in plan.notices]
    for cluster in plan.clusters:
        if not (plan.folder / cluster.id).exists():  # one rename, instead of one for each file
            writes.append((cluster.id, {path: new or b"" for path, _, new in (*cluster.changes, cluster.record)}))
            continue
        current = cluster.record.old
        if cluster.changes and cluster.interim != current:
            claims.append((f"{cluster.id}/{RECORD}", current := cluster.interim))
        for path, _, new in cluster.changes:
            group = removals if new is None else writes if "/" in path else indexes
            group.append((f"{cluster.id}/{path}", new))
        if cluster.record.new != current:
            records.append((f"{cluster.id}/{RECORD}", cluster.record.new))
    return [step for stage in stages for step in stage]


def _check_writable(plan: Plan, steps: list[Step]) -> None:
    for name in {path.rpartition("/")[0] for path, _ in steps}:
        folder = plan.folder / name
        nearest = next(one for one in (folder, *folder.parents) if one.exists())
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise PermissionError(f"{nearest} is read-only")


def _stage(staging: Path, steps: list[Step]) -> None:
    staging.mkdir(parents=True)
    for number, (_, content) in enumerate(steps):
        if isinstance(content, dict):
            for folder in {path.rpartition("/")[0] for path in content}:
                os.makedirs(f"{staging}/{number}/{folder}", exist_ok=True)
            for path, inner in content.items():
                _create(f"{staging}/{number}/{path}", inner)
        elif content is not None:
            _create(f"{staging}/{number}", content)


def _create(path: str, content: bytes) -> None:
    with open(path, "xb", buffering=0) as file:
        while content:  # a short write is how a full disk first shows
            content = content[file.write(content) :]


def _commit(top: str, steps: list[Step]) -> None:
    for name in sorted({path.rpartition("/")[0] for path, content in steps if content is not None}):
        os.makedirs(f"{top}/{name}", exist_ok=True)
    for number, (path, content) in enumerate(steps):
        if content is not None:
            os.replace(f"{top}/{STAGING}/{number}", f"{top}/{path}")
            continue
        os.unlink(f"{top}/{path}")
        with suppress(OSError):  # stops at the first folder that still holds something
            while path := path.rpartition("/")[0]:
                os.rmdir(f"{top}/{path}")


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()
