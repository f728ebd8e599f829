"""EC2NodeClasses whose nodes never join the cluster, because the image and the user data do not suit each other."""

import re
from collections.abc import Iterator
from email import message_from_string
from functools import lru_cache

from fleetgen.documents.document import Fragment
from fleetgen.model.finding import Finding, Severity
from fleetgen.model.regex import regex
from fleetgen.nodes.karpenter.images import CUSTOM, Family, Images
from fleetgen.nodes.karpenter.labels import NODE_CONFIG_TYPE

_MIME = ("MIME-Version:", "Content-Type:")
_FILLED_IN_LATER = regex(r"\$\{|\{\{|%\{")
_NODE_CONFIG = regex(r"(?m)^[^#\n]{0,200}node\.eks\.aws")
_BOOTSTRAP = regex(r"(?m)^[ \t]*(?:sudo )?/etc/eks/bootstrap\.sh\b")
_TOML = regex(r"(?:\s|#(?!!).*\n)*+\[settings\b")
_MIME_HEADERS = regex(r"(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*)+\r?\n")


def boot_findings(spec: Fragment) -> Iterator[Finding]:
    images, text = Images.of(spec), spec.get("userData")
    for name, family in images.of_other_families():
        message = f"this is an image of {family.name}, which does not understand the user data for {images.family.name}"
        hint = f"set amiFamily: {family.name}, or select an image of {images.family.name}"
        yield Finding("invalid-value/node-settings", message, name.at(), hint)
    if isinstance(text, str) and text.strip() and (fault := _user_data_fault(images.family, text)):
        is_its_own = spec.at("userData") in spec.document.owners  # the user wrote no user data, but chose the image
        origin = images.source.at() if images.source and is_its_own else spec.at("userData")
        yield Finding("invalid-value/node-settings", fault[0], origin, fault[1])
    elif images.family.name == "AL2023" and "bootstrap.sh" in str(text) and _BOOTSTRAP.search(str(text)):
        message = "AL2023 has no bootstrap.sh that works, so what the user data passes to it has no effect"
        hint = "remove the call; set the kubelet under spec.kubelet, or in a NodeConfig"
        yield Finding("unknown-to-karpenter", message, spec.at("userData"), hint, Severity.WARNING)


@lru_cache(maxsize=64)
def _user_data_fault(family: Family, text: str) -> tuple[str, str] | None:
    """A message and its hint. Neither quotes the text, which may hold a credential."""
    is_mime, has_node_config = text.lstrip().startswith(_MIME), family.name != "AL2023" and _NODE_CONFIG.search(text)
    if has_node_config and family is not CUSTOM:
        hint = "remove it; in a project, choose the image with node_image, and the user data follows"
        return f"{family.name} does not read a NodeConfig, which is for AL2023", hint
    if family.name == "Bottlerocket":
        return _toml_fault(text)
    if fault := other_familys_script(family, text):
        return fault
    if family.is_windows:
        is_for_linux = is_mime or text.lstrip().startswith("#!")
        return ("Windows runs its user data as PowerShell", "write it in PowerShell") if is_for_linux else None
    if family is CUSTOM:
        hint = "remove amiFamily: Custom, or name the cluster under spec.cluster of the NodeConfig"
        message = "with amiFamily Custom, Karpenter adds nothing, and this user data does not say which cluster to join"
        return (message, hint) if has_node_config and _only_configures(text) else None
    if family.name == "AL2023" and text.lstrip().startswith("#cloud-config"):
        hint = "put it in a MIME part of the type text/cloud-config"
        return "Karpenter takes bare YAML for a NodeConfig, and the node cannot read this as one", hint
    return _mime_fault(text) if is_mime else None


def other_familys_script(family: Family, text: str) -> tuple[str, str] | None:
    if family is CUSTOM or family.name == "Bottlerocket":
        return None
    if _TOML.match(text):
        return f"{family.name} does not read Bottlerocket's TOML", "write a script, or use Bottlerocket"
    if not family.is_windows and text.lstrip().startswith("<powershell>"):
        return f"{family.name} does not run PowerShell", "write a shell script, or use a Windows image"
    return None


def _toml_fault(text: str) -> tuple[str, str] | None:
    import tomllib  # the default image never needs it

    try:
        tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        if str(error).startswith("Cannot "):
            hint = "in a project, leave the managers to fleetgen, and put other keys under [settings.kubernetes]"
            return "the TOML of the user data defines a key or a table twice", hint
        if text.lstrip().startswith(("#!", *_MIME)) or not _FILLED_IN_LATER.search(text):
            where = "".join(re.findall(r" \(at line \d+", str(error))[:1])
            message = f"Bottlerocket takes only TOML as user data, and this is not{where and f'{where} of it)'}"
            return message, "write Bottlerocket's settings; it runs a script only in a bootstrap container"
    return None


def _only_configures(text: str) -> bool:
    """A script may join the cluster in some other way."""
    message = message_from_string(text.lstrip())
    parts = [part.get_content_type() for part in message.walk() if not part.is_multipart()]
    has_a_script = set(parts) != {NODE_CONFIG_TYPE} if message.is_multipart() else text.lstrip().startswith("#!")
    return not (has_a_script or "apiServerEndpoint" in text)


def _mime_fault(text: str) -> tuple[str, str] | None:
    """Go's reader is stricter than Python's."""
    if not (headers := _MIME_HEADERS.match(text)):
        hint = "start with the headers, and put a blank line between them and the first boundary"
        return "Karpenter cannot read the MIME headers of the user data", hint
    if not (boundary := _boundary(headers[0])):
        return "the MIME user data names no boundary", 'write Content-Type: multipart/mixed; boundary="BOUNDARY"'
    if f"\n--{boundary}--" not in text and not _FILLED_IN_LATER.search(text):
        return "the MIME user data has no closing boundary", "end it with a line of --, its boundary, and -- again"
    return None


def _boundary(headers: str) -> str | None:
    message = message_from_string(headers)
    return message.get_boundary() if message.get_content_maintype() == "multipart" else None
