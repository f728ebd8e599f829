"""The parts of a workflow file that decide where its jobs run. Their expressions are not evaluated yet."""

import posixpath
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fleetgen.documents.node import YamlNode
from fleetgen.documents.reader import Reader, only_document
from fleetgen.model.finding import FindingError, Origin
from fleetgen.model.regex import regex

_MATRIX_KEY = regex(r"(?i)\bmatrix\b(?:\.([\w-]+))?")

_THE_HEAD = regex(
    r"^\s*\$\{\{.*(?:\.head\.(?:sha|ref)|head_ref|merge_commit_sha).*\}\}\s*$|refs/pull/|gh pr checkout"
    r"|git (?:fetch|checkout|merge|switch)\b.{0,200}(?:pull/|\.head\.(?:sha|ref)|(?i:head_ref|head_sha))"
)
_POWERS = ("id-token", "packages", "contents")


class Input(NamedTuple):
    type: str
    default: YamlNode | None
    is_required: bool
    options: list[YamlNode]


class WrittenJob(NamedTuple):
    name: str
    origin: Origin
    condition: YamlNode | None
    strategy: YamlNode | None
    runs_on: YamlNode | None
    image: YamlNode | None
    """`container.image`, or `container` itself if that is not a mapping."""
    service_images: list[YamlNode]
    has_docker_step: bool
    calls: str | None
    """The file of a reusable workflow of the same repository."""
    arguments: dict[str, YamlNode]
    needs: list[str]
    checks_out_the_head: bool
    """Whether a step fetches the code of the pull request."""
    power: str | None
    """Its environment, or what its permissions let it write. Empty if it states permissions that give no power."""

    @property
    def deciding_texts(self) -> Iterator[str]:
        return _texts([self.condition, self.runs_on, self.strategy, *self.arguments.values()])

    @property
    def matrix_keys(self) -> set[str] | None:
        """Those that may decide where it runs, in lower case. None if it uses the matrix in another way."""
        parts = [self.condition, self.runs_on, self.image, *self.service_images, *self.arguments.values()]
        keys = {key.lower() for text in _texts(parts) for key in _MATRIX_KEY.findall(text)}
        return None if "" in keys else keys


def _texts(nodes: Iterable[YamlNode | None]) -> Iterator[str]:
    for node in filter(None, nodes):
        yield from (*node.entries(), *_texts(node.inner())) if node.inner() else [str(node.value)]


class Workflow(NamedTuple):
    file: str
    inputs: dict[str, dict[str, Input]]
    """The inputs of each event that starts the workflow."""
    jobs: list[WrittenJob]


def read_workflow(reader: Reader, text: str, file: str) -> Workflow:
    """Raises FindingError if it is not YAML. What else GitHub would refuse is passed over: that is actionlint's job."""
    reader.findings.clear()
    top = only_document(reader, text, file)
    for problem in reader.findings:
        raise FindingError(problem.rule, problem.message, problem.origin, problem.hint)
    events = top.entries("on") or [one.value for one in top.items("on")] or [top.get("on")]
    inputs = {event: _inputs(top.entries("on", event, "inputs")) for event in events if isinstance(event, str)}
    jobs = [_job(name, node, file, top.child("permissions")) for name, node in top.entries("jobs").items()]
    return Workflow(file, inputs, jobs)


def _inputs(declared: dict[str, YamlNode]) -> dict[str, Input]:
    return {
        name.lower(): Input(
            type=str(node.get("type", default="string")),
            default=node.child("default"),
            is_required=str(node.get("required")).lower() == "true",
            options=node.items("options"),
        )
        for name, node in declared.items()
    }


def _job(name: str, node: YamlNode, file: str, permissions: YamlNode | None) -> WrittenJob:
    uses = str(node.get("uses"))
    is_local = uses.startswith(("./", "$/"))
    return WrittenJob(
        name=name,
        origin=node.key_at(),
        condition=node.child("if"),
        strategy=node.child("strategy"),
        runs_on=node.child("runs-on"),
        image=_image(node.child("container")),
        service_images=list(filter(None, map(_image, node.entries("services").values()))),
        has_docker_step=any(
            str(step.get("uses")).startswith("docker://") and not step.child("if") for step in node.items("steps")
        ),
        calls=posixpath.join(posixpath.dirname(file), posixpath.basename(uses)) if is_local else None,
        arguments={key.lower(): value for key, value in node.entries("with").items()},
        needs=list(_texts([node.child("needs")])),
        checks_out_the_head=any(
            _THE_HEAD.search(text)
            for step in node.items("steps")
            for text in _texts([step.child("with", "ref"), step.child("run")])
        ),
        power=_power(node.child("environment"), node.child("permissions") or permissions),
    )


def _power(environment: YamlNode | None, permissions: YamlNode | None) -> str | None:
    if environment:
        return "an environment"
    if permissions is None:
        return None
    written = (name for name in _POWERS if permissions.value == "write-all" or permissions.get(name) == "write")
    return next((f"the right to write {name}" for name in written), "")


def _image(container: YamlNode | None) -> YamlNode | None:
    return container.child("image") if container and isinstance(container.value, dict) else container
