"""Picks the relevant files out of a repository by searching their bytes, so that the others are never parsed."""

import os
import re
import stat
from collections.abc import Mapping, Sequence, Set
from pathlib import Path
from typing import NamedTuple

from fleetgen.documents.document import Document
from fleetgen.documents.tally import MAX_SIZE
from fleetgen.foreign.boundary import Boundary
from fleetgen.foreign.files import LINKS, ForeignFiles, is_object
from fleetgen.foreign.kustomize import apply_kustomizations
from fleetgen.foreign.misspelt_kinds import misspelt_kind
from fleetgen.foreign.walking import Candidate, candidates
from fleetgen.project.file_texts import encoding_of

_CAPACITY = (
    *("Node", "NodePool", "Provisioner", "EC2NodeClass", "NodeOverlay", "ComputeClass"),
    *("DaemonSet", "LimitRange", "ResourceQuota"),
)
_RELEASES = ("Application", "ApplicationSet", "HelmRelease", "AutoscalingRunnerSet")
_SOURCES = ("ConfigMap", "OCIRepository", "HelmRepository", "HelmChart")
_BINDINGS = ("RoleBinding", "ClusterRoleBinding")
_KINDS = {*_CAPACITY, *_RELEASES, *_SOURCES, *_BINDINGS, "Secret", "ServiceAccount", "Role"}

_SIGNS_OF_ARC = (
    *(b"githubConfig", b"gha-runner-scale-set", b"AutoscalingRunnerSet", b"runnerScaleSetName", b"containerMode"),
    *(b"axRunners", b"inRunners", b"/home/runner/run.sh", b"$job"),
)
_KIND = re.compile(rb"""kind["']?: *["']?(\w+?)(?:List)?\b""")
_NAME = re.compile(rb"""[nN]ame["']?: *["']?([\w.-]+)""")
_NAMES_BY_KIND = {
    **{kind.encode(): _NAME for kind in (*_SOURCES, *_BINDINGS)},
    b"Application": re.compile(rb"""path["']?: *["']?(?:[\w.-]{0,200}/){0,20}([\w.-]+)"""),
    b"HelmRelease": re.compile(rb"(?s)chartRef.{0,200}?\b" + _NAME.pattern),
}
"""A file with one of these kinds is read only if it has a name from an ARC file, or the name of that file's folder."""
_OUR_LINE = re.compile(
    rb"""(?m)^(?:[ \t]*["']?(?:githubConfigUrl|githubConfigSecret|runnerScaleSetName)["']? *:"""
    rb"""|[ \t-]*(?:chart|url|name): *\S*gha-runner-scale-set["']?\s"""
    rb"""|(?:- | {2}| {4}|)["']?kind["']?: *["']?(?:%(kinds)b)(?:List)?["',]*\s)"""
    rb"""|"kind": *"(?:%(kinds)b)(?:List)?"[\s,}]"""
    % {b"kinds": "|".join((*_CAPACITY, "AutoscalingRunnerSet")).encode()}
)
_URL = re.compile(rb"""(?m)^[ \t]*["']?githubConfigUrl["']?: *["']?[^\s"'#]""")


class _Signs(NamedTuple):
    """What a search of a file's bytes says about it. The bytes are not kept, as a dump is too large to hold twice."""

    kinds: set[bytes]
    mention_arc: bool
    are_ours: bool
    """Invalid YAML is reported only in such a file, and not in one that mentions ARC in a comment or a dashboard."""
    have_a_url: bool
    names: set[bytes]

    @classmethod
    def of(cls, name: str) -> "_Signs":
        content = content_of(name)
        kinds, is_arcs = {found[1] for found in _KIND.finditer(content)}, mentions_arc(content)
        patterns = {_NAME} if is_arcs else {_NAMES_BY_KIND[kind] for kind in kinds & _NAMES_BY_KIND.keys()}
        names = {found[1] for pattern in patterns for found in pattern.finditer(content)}
        are_ours = (is_arcs or bool(kinds)) and _OUR_LINE.search(content) is not None
        return cls(kinds, is_arcs, are_ours, b"githubConfigUrl" in content and _URL.search(content) is not None, names)


def read_files(
    paths: Sequence[Path], variables: Mapping[str, str], *, kinds: Set[str] = frozenset(), names: Set[str] = frozenset()
) -> ForeignFiles:
    """`variables` fill in placeholders. Raises UsageError for a path that does not exist.

    `kinds` and `names` are those of further objects that matter.
    """
    always = {kind.encode() for kind in (*_CAPACITY, *kinds)} - _NAMES_BY_KIND.keys()
    files, (found, linked_folders) = ForeignFiles(variables, Boundary(paths)), candidates(paths)
    files.linked_folders = [link for link in linked_folders if files.boundary.holds(link)]
    links = [one.name for one in found if os.path.islink(one.name) and not files.boundary.holds(one.name)]
    files.skipped |= dict.fromkeys(links, LINKS)
    found = [one for one in found if one.name not in files.skipped]
    files.candidates = [one.name for one in found]
    files.named = {one.name for one in found if one.is_named}
    files.workflows = [Path(one.name) for one in found if one.is_workflow]
    names_used = {name.encode() for name in names}
    undecided: dict[str, set[bytes]] = {}
    seen: set[str] = set()
    for candidate in sorted((one for one in found if not one.is_workflow), key=_links_last):
        name, signs = candidate.name, _Signs.of(candidate.name)
        if candidate.is_named or signs.mention_arc or signs.kinds & always:
            if (real := os.path.realpath(name)) not in seen:
                seen.add(real)
                _take(files, name, kinds, is_required=candidate.is_named or signs.are_ours)
                files.with_a_url.update([name] if signs.have_a_url else ())
                names_used.update([*signs.names, _folder(name)] if signs.mention_arc else ())
        elif signs.names:
            undecided[name] = signs.names
    for name, its_names in undecided.items():
        if its_names & names_used:
            _take(files, name, kinds, is_required=False)
    apply_kustomizations(files)
    kept = {*files.others, *files.skipped, *(one.fallback.file for one in files.objects), *map(str, files.workflows)}
    files.passed_over = sum(one.name not in kept for one in found)
    return files


def _folder(name: str) -> bytes:
    return os.fsencode(os.path.basename(os.path.dirname(os.path.abspath(name))))


def _links_last(candidate: Candidate) -> bool:
    return os.path.islink(candidate.name)


def content_of(name: str) -> bytes:
    """A file's bytes, in UTF-8. A pipe is left alone, because it can be read only once."""
    try:
        if not stat.S_ISREG((status := os.stat(name)).st_mode):
            return b""
        with open(name, "rb") as file:
            data = file.read(min(status.st_size, MAX_SIZE))
    except OSError:
        return b""
    return data.decode(encoding_of(data), "replace").encode() if b"\0" in data[:4] else data


def mentions_arc(content: bytes) -> bool:
    return any(sign in content for sign in _SIGNS_OF_ARC)


def _take(files: ForeignFiles, name: str, kinds: Set[str], *, is_required: bool) -> None:
    documents = files.read(name, is_required=is_required)
    files.keep(name, (one for one in documents if _matters(one, _KINDS | kinds)))
    files.findings += (found for one in documents if is_object(one) for found in misspelt_kind(one.root))


def _matters(document: Document, kinds: Set[str]) -> bool:
    return document.root.get("kind") in kinds if is_object(document) else isinstance(document.data, dict)
