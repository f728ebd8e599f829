"""Picks the relevant files out of a repository by searching their bytes, so that the others are never parsed."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence, Set
from pathlib import Path
from typing import NamedTuple

from fleetgen.documents.document import Document, Fragment
from fleetgen.foreign.files import LINKS, UNLISTED, ForeignFiles, Supplied, is_object
from fleetgen.foreign.kustomize.building import build
from fleetgen.foreign.kustomize.layout import Layout
from fleetgen.foreign.walking import Boundary, Candidate, candidates, content_of
from fleetgen.kubernetes.shown import MAKES_A_SECRET, NETWORK_POLICIES
from fleetgen.model.chart import Chart
from fleetgen.model.finding import Finding, Origin, Severity
from fleetgen.model.regex import regex
from fleetgen.model.text import nearest, quoted

_CAPACITY = (
    *("Node", "NodePool", "Provisioner", "EC2NodeClass", "NodeOverlay", "ComputeClass"),
    *("DaemonSet", "LimitRange", "ResourceQuota"),
)
_REFERRED_TO = (
    *("ConfigMap", "Namespace", "PersistentVolumeClaim", "StorageClass", "PriorityClass", "RuntimeClass"),
    *("ServiceAccount", "Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"),
    *("OCIRepository", "HelmRepository", "HelmChart", "GitRepository", *NETWORK_POLICIES),
)
_KINDS = {*_CAPACITY, *_REFERRED_TO}

_KIND = re.compile(rb"""kind["']?: *["']?(\w+?)(?:List)?\b""")
_NAME = re.compile(rb"""(?:[nN]ame|Secret|SecretRef)["']?: *(?:&\S+ +)?["']?([\w.-]+)""")
_NAMES_BY_KIND = {
    **{kind.encode(): _NAME for kind in _REFERRED_TO},
    b"Application": re.compile(rb"""path["']?: *["']?(?:[\w.-]{0,200}/){0,20}([\w.-]+)"""),
    b"HelmRelease": re.compile(rb"(?:(?s:chartRef.{0,200}?\b)|(?m:^  )|metadata: .{0,200}?)" + _NAME.pattern),
}
"""A file with one of these kinds is read only if it has a name from a file of runners, or that of its folder."""
_OUR_LINE = (
    r"""(?m)^(?:[ \t]*["']?(?:%(keys)s)["']? *:"""
    r"""|[ \t-]*(?:chart|url|name): *\S*%(name)s["']?\s"""
    r"""|(?:- | {2}| {4}|)["']?kind["']?: *["']?(?:%(kinds)s)(?:List)?["',]*\s)"""
    r"""|"kind": *"(?:%(kinds)s)(?:List)?"[\s,}]"""
)
_SETTING = r"""(?m)^[ \t]*["']?%s["']?: *["']?[^\s"'#]"""
_NAMING = (
    rb"(?m)^(?![ \t]*(?:#|//|\*|@?echo )).{0,300}"
    rb"""(?:charts/|^\w+ *= *"|(?i:chart)\w*["']? *[:=] *["'])%s(?![-\w/])"""
)
_ANSIBLE = rb"(?m)^ *chart_ref:.*%s(?![-\w])(?!(?:.*\n){1,6} *(?:release_)?state: *absent)"
_INSTALLING = re.compile(rb"(?i)helm\b.{0,100}\b(?:install|upgrade)\b")
"""A workflow without this may only copy the chart, or run on runners that are named after it."""
_OF_TESTS = regex(r"(?:^|[/_.])tests?[/_.]")
_VERSIONS = {
    **dict.fromkeys(("Node", "ConfigMap", "LimitRange", "ResourceQuota"), "v1"),
    "DaemonSet": "apps/v1",
    "NodePool": "karpenter.sh/v1",
    "EC2NodeClass": "karpenter.k8s.aws/v1",
}
_CUTOFF = 0.85
"""No real kind of these groups is this similar to one above, and neither is another tool's group."""


class _Signs(NamedTuple):
    """What a search of a file's bytes says about it. The bytes are not kept, as a dump is too large to hold twice."""

    kinds: set[bytes]
    mention_runners: bool
    are_ours: bool
    """Invalid YAML is reported only in such a file, and not in one that has their words in a comment or a dashboard."""
    installing: Origin | None
    """The line that sets the chart's telling key."""
    names: set[bytes]
    unread: Origin | None
    """The line at which it installs runners in a form that is never read."""

    @classmethod
    def of(cls, name: str, files: ForeignFiles) -> "_Signs":
        content, chart = files.without_crds(content_of(name)), files.chart
        kinds, is_ours = {found[1] for found in _KIND.finditer(content)}, files.mentions_runners(content)
        patterns = {_NAMES_BY_KIND[kind] for kind in kinds & _NAMES_BY_KIND.keys()}
        if is_ours or any(MAKES_A_SECRET.fullmatch(kind.decode()) for kind in kinds):
            patterns = {_NAME}
        names = {found[1] for pattern in patterns for found in pattern.finditer(content)}
        keys, own_kinds = (
            f"{chart.telling_key}|{chart.credential_key}",
            "|".join((*_CAPACITY, *chart.kinds, *files.workload_kinds)),
        )
        our_line = (_OUR_LINE % {"keys": keys, "name": chart.name, "kinds": own_kinds}).encode()
        are_ours = (is_ours or bool(kinds)) and re.search(our_line, content) is not None
        setting = re.search((_SETTING % chart.telling_key).encode(), content) if is_ours else None
        unread = re.search(_ANSIBLE % chart.name.encode(), content) if is_ours else None
        if chart.older_group.encode() in content:
            unread = re.search(rf"(?m)^kind: *(?:{'|'.join(chart.older_kinds)})\b".encode(), content)
        return cls(kinds, is_ours, are_ours, _line_of(setting, name), names, _line_of(unread, name))


def _line_of(found: re.Match[bytes] | None, name: str) -> Origin | None:
    return Origin(name, found.string.count(b"\n", 0, found.end()) + 1) if found else None


def read_files(
    paths: Sequence[Path],
    variables: Mapping[str, str],
    chart: Chart,
    installers: Mapping[str, str],
    workloads: Mapping[str, str],
    *,
    kinds: Set[str] = frozenset(),
    names: Set[str] = frozenset(),
    supplied: Supplied,
) -> ForeignFiles:
    """`variables` fill in placeholders. Raises UsageError for a path that does not exist.

    `installers` has the `apiVersion` of each kind that may install the chart, and `workloads` of each other kind that
    runs work. `kinds` and `names` are those of further objects that matter.
    """
    kinds = {*kinds, *workloads}
    always = {kind.encode() for kind in (*_CAPACITY, "ApplicationSet", *kinds)} - _NAMES_BY_KIND.keys() | {b"Namespace"}
    declaring, rendered = ({kind.encode() for kind in some} for some in (installers, chart.kinds))
    installers, checked = {**installers, **chart.kinds, **workloads}, {*_CAPACITY, *kinds}
    kinds = {*_KINDS, *kinds, *installers}

    def take(name: str, *, is_required: bool) -> None:
        documents = files.read(name, is_required=is_required)
        files.keep(name, (one for one in documents if _matters(one, kinds)))
        files.findings += (
            found for one in documents if is_object(one) for found in misspelt_kind(one.root, installers)
        )

    files, (found, linked_folders) = ForeignFiles(variables, Boundary(paths), chart, supplied), candidates(paths)
    files.linked_folders = [link for link in linked_folders if files.boundary.holds(link)]
    links = [one.name for one in found if os.path.islink(one.name) and not files.boundary.holds(one.name)]
    files.skipped |= dict.fromkeys(links, LINKS)
    found = [one for one in found if one.name not in files.skipped]
    files.named, files.counted_kinds = {one.name for one in found if one.is_named}, kinds
    files.declaring_kinds, files.checked_kinds = {kind.decode() for kind in declaring}, checked
    files.workload_kinds = set(workloads)
    files.workflows = [Path(one.name) for one in found if one.is_workflow]
    files.programs = [one.name for one in found if one.is_a_program]
    for name in (*files.programs, *map(str, files.workflows)):
        _search_program(files, name)
    programs = set(files.programs)
    found = [one for one in found if one.name not in programs]
    layout = Layout(files)
    built = set(layout.files_built_by(one.name for one in found))
    found += (Candidate(name, False) for name in sorted(built) if not files.is_wanted(name))
    files.candidates = [one.name for one in found if not one.is_a_charts_template]
    files.named |= supplied.texts.keys()
    files.skipped |= dict.fromkeys(supplied.refused, UNLISTED)
    for name in supplied.texts:  # first, so that a cluster's objects win over those in files
        take(name, is_required=True)
    files.mentioned = {name.encode() for name in names}
    seen: set[str] = set()
    beside: set[str] = set()
    for candidate in sorted((one for one in found if not one.is_workflow), key=_links_last):
        name, signs = candidate.name, _Signs.of(candidate.name, files)
        files.naming_the_chart |= {name: signs.unread} if signs.unread else {}
        if candidate.is_a_charts_template:  # any other object of it depends too much on the chart's values
            if signs.mention_runners and signs.kinds & declaring and not signs.kinds & rendered:
                take(name, is_required=False)
        elif candidate.is_named or signs.mention_runners or signs.kinds & always:
            if (real := files.boundary.real(name)) not in seen:
                seen.add(real)
                is_deployed = name in built and signs.mention_runners
                take(name, is_required=candidate.is_named or signs.are_ours or is_deployed)
                beside.update([os.path.dirname(name)] if signs.mention_runners and signs.are_ours else ())
                files.installing |= {name: signs.installing} if signs.installing else {}
                files.mentioned.update([*signs.names, _folder(name)] if signs.mention_runners else ())
        elif signs.names:
            files.unread[name] = signs.names
    wanted = (name for name, has in files.unread.items() if has & files.mentioned or os.path.dirname(name) in beside)
    for name in [*wanted, *_values_of_charts(files)]:
        take(name, is_required=name in built and os.path.dirname(name) in beside)
    if layout.kustomizations or layout.appliers:
        build(files, layout)
    kept = {*files.others, *files.skipped, *(one.fallback.file for one in files.objects), *map(str, files.workflows)}
    files.passed_over = sum(name not in kept for name in files.candidates)
    return files


def _values_of_charts(files: ForeignFiles) -> list[str]:
    """Those that mention no runners, since one may only switch a dependency on."""
    charts = {os.path.dirname(name) for name in files.others if os.path.basename(name) == "Chart.yaml"}
    beside = (name for name in files.candidates if os.path.dirname(name) in charts and not files.was_read(name))
    return [name for name in beside if os.path.basename(name).startswith("values")]


def _search_program(files: ForeignFiles, name: str) -> None:
    content, chart = content_of(name), files.chart.name.encode()
    if chart in content or (name.endswith(".tf") and b"karpenter.sh/" in content):
        files.telling_programs.add(name)
        is_a_mention = _OF_TESTS.search(name) or (name.endswith((".yaml", ".yml")) and not _INSTALLING.search(content))
        if not is_a_mention and (origin := _line_of(re.search(_NAMING % chart, content), name)):
            files.naming_the_chart[name] = origin
    if name in files.named and not Candidate(name, True).is_workflow:
        files.naming_the_chart.setdefault(name, Origin(name))


def _folder(name: str) -> bytes:
    return os.fsencode(os.path.basename(os.path.dirname(os.path.abspath(name))))


def _links_last(candidate: Candidate) -> bool:
    return os.path.islink(candidate.name)


def _matters(document: Document, kinds: Set[str]) -> bool:
    if not is_object(document):
        return isinstance(document.data, dict)
    return document.root.get("kind") in kinds or MAKES_A_SECRET.fullmatch(document.root.get("kind")) is not None


def misspelt_kind(root: Fragment, others: Mapping[str, str]) -> Iterator[Finding]:
    """`others` has the `apiVersion` of each further kind that is read."""
    versions = {**_VERSIONS, **others}
    groups = {kind: version.rpartition("/")[0] for kind, version in versions.items()}
    group, _, version = root.get("apiVersion").rpartition("/")
    kind, kinds = root.get("kind").removesuffix("List"), [kind for kind in groups if groups[kind] == group]
    own_group = groups.get(kind)
    is_a_known_group = (group or version or "v1") in groups.values() or group.endswith(".toolkit.fluxcd.io")
    if own_group not in (None, group) and is_a_known_group:  # another kind's group, or one without its version
        yield _ignored(root, "apiVersion", versions[kind])
        return
    if kind in kinds or not (group or version == "v1"):  # other tools have an apiVersion without a group
        return
    if meant := nearest(kind, kinds, _CUTOFF):
        yield _ignored(root, "kind", meant)
    elif own_group and nearest(group, [own_group], _CUTOFF):
        yield _ignored(root, "apiVersion", f"{own_group}/{version}")


def _ignored(root: Fragment, key: str, meant: str) -> Finding:
    message = f"this object is not read, because its {key} is {quoted(root.get(key))}"
    return Finding("ignored-file", message, root.at(key), f"did you mean {quoted(meant)}?", Severity.WARNING)
