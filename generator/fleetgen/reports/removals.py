"""The commands that remove what a project no longer deploys, as text and as JSON."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from fleetgen.model.output import Removal


def removal_lines(folder: str, removals: Sequence[Removal]) -> Iterator[str]:
    for (is_first, is_central), some in groupby(removals, lambda one: (bool(one.why_first), one.target.is_central)):
        where = "Argo CD's cluster" if is_central else "that cluster"
        if is_first:
            yield f"Before you apply or merge {folder}, run in {where}:"
        else:
            yield f"No longer in {folder}. Applying removes nothing, so run in {where}:"
        yield from (f"  {line}" for line in script(some))


def script(removals: Iterable[Removal], *, marking_central: bool = False) -> Iterator[str]:
    for why, some in groupby(removals, lambda one: one.why_first):
        yield from [f"# {why}"] if why else []
        for one in some:
            yield one.command + "  # in Argo CD's cluster" * (marking_central and one.target.is_central)


def removals_data(leaving: Mapping[str, Sequence[Removal]]) -> list[dict[str, Any]]:
    return [
        {
            "cluster": cluster,
            "kind": one.target.kind,
            "name": one.target.name,
            "namespace": one.target.namespace or None,
            "command": one.command,
            **({"run_in": "argocd"} if one.target.is_central else {}),
            **({"before_applying": True, "why": one.why_first} if one.why_first else {}),
        }
        for cluster, gone in leaving.items()
        for one in gone
    ]
