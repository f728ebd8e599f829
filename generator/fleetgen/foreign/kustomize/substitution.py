"""Flux's `postBuild`, which fills in `${name}` everywhere in what kustomize has built, scripts included."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import PurePath
from typing import Any, NamedTuple

from fleetgen.documents.changed import changed
from fleetgen.documents.dialects import go_data
from fleetgen.documents.document import Fragment, without_nulls
from fleetgen.documents.node import YamlNode
from fleetgen.documents.placeholders import SCRIPT_KEYS, placeholders
from fleetgen.documents.redaction import is_redacted, redacted
from fleetgen.foreign.files import ForeignFiles
from fleetgen.model.finding import Finding, Related, Severity, nearness
from fleetgen.model.regex import regex

_SWITCH = "kustomize.toolkit.fluxcd.io/substitute"
_VARIABLE = regex(r"(?<!\$)\$\{(\w+)(:?[-=][^{}]*)?\}")
_MOST_IN_A_TEXT = 200


class Variables(NamedTuple):
    known: Mapping[str, str]
    are_all: bool
    """Whether the files show all that Flux has, so that any other variable is empty."""
    post_build: Fragment


def variables_of(files: ForeignFiles, post_build: Fragment, top: str) -> Variables:
    """Each cluster may have its own ConfigMap of one name, so the nearest to the folder `top` counts."""
    stated: dict[str, Fragment] = {}
    are_all = True
    for item in post_build["substituteFrom"]:
        found = files.objects_called("ConfigMap", str(item.get("name"))) if item.get("kind") == "ConfigMap" else []
        ranked = sorted((_rank(top, root.document.fallback.file), index) for index, root in enumerate(found))
        if ranked and not (len(ranked) > 1 and ranked[-1][0] == ranked[-2][0]):
            stated |= found[ranked[-1][1]]["data"].entries()
        else:
            are_all = False
    texts = {name: str(part.data) for name, part in (stated | post_build["substitute"].entries()).items() if part}
    known = {name: text for name, text in texts.items() if not ("${" in text or is_redacted(text) or len(text) > 1000)}
    return Variables(known, are_all and len(known) == len(texts), post_build)


def _rank(top: str, file: str) -> tuple[int, bool]:
    """Of two that are as near, one may lie in a folder of the cluster's name."""
    return nearness(top, file), PurePath(top).name in PurePath(file).parts


def is_exempt(root: Fragment) -> bool:
    return "disabled" in (root.get("metadata", "labels", _SWITCH), root.get("metadata", "annotations", _SWITCH))


def substituted(root: Fragment, variables: Variables) -> Fragment:
    """kustomize drops quotes, so a whole value gets its type anew."""

    def value_for(found: re.Match[str]) -> str:
        default = (found[2] or "").removeprefix(":")[1:]
        return variables.known.get(found[1], "" if default and variables.are_all else found[0]) or default

    def filled(text: str) -> str:
        return _VARIABLE.sub(value_for, text, _MOST_IN_A_TEXT)

    def data_of(data: Any) -> Any:
        if isinstance(data, dict):
            return {filled(key): data_of(inner) for key, inner in data.items()}
        if isinstance(data, list):
            return list(map(data_of, data))
        if not isinstance(data, str) or (text := filled(data)) == data:
            return data
        return text[1:-1] if re.fullmatch(r"\"[^\"\\]*\"|'[^']*'", text) else go_data(YamlNode(text, plain=True))

    return changed(root, redacted(without_nulls(data_of(root.data)))) if "${" in repr(root.data) else root


def emptied(part: Fragment, post_build: Fragment, *, is_script: bool = False) -> Iterator[Finding]:
    """A shell's variables in an object that is already `substituted`, if Flux has no other variables."""
    for key, inner in part.entries().items():
        yield from emptied(inner, post_build, is_script=is_script or key in SCRIPT_KEYS)
    for item in part:
        yield from emptied(item, post_build, is_script=is_script)
    for name, default in _VARIABLE.findall(part.data) if is_script and isinstance(part.data, str) else ():
        if not default:
            yield Finding(
                "chart-ignores/emptied-by-flux",
                f"Flux replaces ${{{name}}} with nothing, before the shell sees it",
                part.at(),
                f"write ${name} or $${{{name}}}",
                Severity.WARNING,
                related=(Related(post_build.at(), "this switches substitution on"),),
            )


def unsubstituted(root: Fragment, applier: Fragment) -> Iterator[Finding]:
    """For an object whose Kustomization has no `postBuild`."""
    found = placeholders(root) if "${" in repr(root.data) else ()
    for name, origin in islice((one for one in found if "env" not in one.origin.steps), 1):
        yield Finding(
            "leads-nowhere/not-substituted",
            f"nothing fills in ${{{name}}}, since the Kustomization that applies this has no postBuild",
            origin,
            "give that Kustomization postBuild.substitute or substituteFrom, or write the value",
            Severity.WARNING,
            related=(Related(applier.at("metadata", "name"), "it applies this"),),
        )
