"""What a person does all day: a small edit of the real fleet, and then a command, with the cache of earlier runs."""

import os
import re
import subprocess
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

from benchmarks.repository import write_workflows
from benchmarks.timing import FLEETGEN, Case, fleetgen

_EVERYWHERE = "l-arm64g2-6-25"
"""A def that nearly every cluster deploys."""
_IN_TWO = "l-bx86iamx-176-1800-h100-8"


def _run(project: Path, *arguments: str) -> None:
    environment = os.environ | {"FLEETGEN_CACHE_DIR": f"{project}-cache"}
    subprocess.run([FLEETGEN, *arguments], cwd=project, env=environment, check=True, capture_output=True)


def _editing(file: Path, pattern: str, replacement: str) -> Callable[[], None]:
    """Each call gives the file a content that it has never had."""
    text, numbers = file.read_text(), count(1000)
    assert re.search(pattern, text), (file, pattern)

    def edit() -> None:
        file.write_text(re.sub(pattern, replacement.format(next(numbers)), text, count=1))

    return edit


def _with_new_values(setting: Case) -> Case:
    numbers = count(1000)

    def change() -> None:
        setting.commands[0][-1] = f"1{next(numbers)}Mi"

    setting.reset = change
    return setting


def daily_cases(copy: Callable[[str], Path]) -> Iterator[Case]:
    def case(name: str, arguments: str, project: Path, edit: Callable[[], None] = lambda: None) -> Case:
        _run(project, *(arguments if arguments.startswith("generate") else "validate").split())
        return Case(fleetgen(arguments), project, edit, Path(f"{project}-cache"), name)

    _run(project := copy("unchanged"), "generate")
    yield case("`validate`, nothing changed", "validate", project)
    yield case("`generate --check`, nothing changed", "generate --check", project)

    project = copy("one-cluster")
    edit = _editing(project / "clusters.yaml", 'runner_group: "meta-prod-aws-ue1"', 'runner_group: "group-{}"')
    yield case("`validate`, one cluster edited", "validate", project, edit)

    project = copy("one-def")
    for command in ("init", "add .", "-c user.name=a -c user.email=a@example.com commit -m fleet"):
        subprocess.run(["git", *command.split()], cwd=project, check=True, capture_output=True)
    edit_a_def = _editing(next(project.rglob(f"{_EVERYWHERE}.yaml")), r"memory: *\S+", "memory: 1{}Mi")
    yield case("`diff`, a def of every cluster edited and not yet validated", "diff", project, edit_a_def)

    def edit_and_validate(project: Path = project) -> None:
        edit_a_def()
        _run(project, "validate")

    yield case("`diff`, the same after a `validate`", "diff", project, edit_and_validate)

    for name, where in ((_IN_TWO, "two clusters"), (_EVERYWHERE, "every cluster")):
        yield _with_new_values(case(f"`set`, a def of {where}", f"set {name} memory 1Gi", copy(f"set-{name}")))

    project = copy("workflows")
    write_workflows(project / ".github/workflows", 300, [f"mt-{_EVERYWHERE}", "mt-l-arm64g3-16-62"])
    edit = _editing(project / ".github/workflows/ci7.yml", "target3", "target{}")
    _run(project, "validate", "--workflows", ".")
    yield case("`validate`, 300 workflows and one of them edited", "validate --workflows .", project, edit)
