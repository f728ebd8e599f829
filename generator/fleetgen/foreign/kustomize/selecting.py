"""Which objects a patch or a replacement is aimed at."""

import re

from fleetgen.documents.document import Fragment
from fleetgen.foreign.built import Built
from fleetgen.model.regex import regex

_SIMPLE_PATTERN = regex(r"(?:[\w|()-]|\\?\.(?!\*)){0,300}+(?:\.\*[\w|()-]{0,100}+){0,2}")
_TERM = regex(r" *(!?)([\w./-]+) *(?:(==?|!=) *([\w./-]*)|(in|notin) *\(([\w./, -]*)\))? *(?:,|$)")


class NotFollowedError(Exception):
    """fleetgen cannot tell what kustomize would do."""


def selects(target: Fragment, built: Built) -> bool:
    """kustomize takes most fields for regular expressions. An object also goes by its first name and namespace."""
    root = built.root
    group, _, version = str(root.get("apiVersion")).rpartition("/")
    has = {"group": {group}, "version": {version}, "kind": {root.get("kind")}}
    has |= {key: identities(built, key) for key in ("name", "namespace") if root.get("metadata", "name")}
    if not all(any(_matches(target.get(key), value) for value in values) for key, values in has.items()):
        return False
    if built.is_opaque:
        return True
    return all(
        _holds(str(target.get(selector, default="")), root.get("metadata", key, default={}))
        for selector, key in (("labelSelector", "labels"), ("annotationSelector", "annotations"))
    )


def is_named_by(patch: Fragment, built: Built) -> bool:
    """For a patch without a target."""
    if patch.get("kind") != built.root.get("kind") or not built.root.get("metadata", "name"):
        return bool(patch.get("kind") == built.root.get("kind"))
    if str(patch.get("metadata", "name")) not in identities(built, "name"):
        return False
    if (namespace := patch.get("metadata", "namespace")) and str(namespace) not in identities(built, "namespace"):
        raise NotFollowedError  # it may be one that the object has had in between
    return True


def identities(built: Built, key: str) -> set[str]:
    return {str(root.get("metadata", key, default="default")) for root in (built.root, built.written)}


def _matches(pattern: object, value: object) -> bool:
    try:
        if pattern and not _SIMPLE_PATTERN.fullmatch(str(pattern)):
            raise NotFollowedError
        return not pattern or re.fullmatch(str(pattern), str(value)) is not None
    except re.error:
        raise NotFollowedError from None


def _holds(selector: str, labels: object) -> bool:
    terms = list(_TERM.finditer(selector[:1000]))
    if "".join(term[0] for term in terms) != selector or not isinstance(labels, dict):
        raise NotFollowedError
    for lacks, key, sign, value, word, values in (term.groups() for term in terms):
        wanted = [value] if sign else [item.strip() for item in values.split(",")] if word else None
        is_met = key in labels and (wanted is None or str(labels[key]) in wanted)
        if is_met == bool(lacks or sign == "!=" or word == "notin"):
            return False
    return True
