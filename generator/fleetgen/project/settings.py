"""A project's fleetgen.yaml."""

from typing import Any

from msgspec import Struct, field

from fleetgen.documents.node import YamlNode
from fleetgen.model.finding import Origin, Severity

SETTINGS_FILE = "fleetgen.yaml"
CLUSTERS_FILE = "clusters.yaml"
COMMAND_LINE = "--set"
"""The file name in the origin of a value that was given with this option."""
DEFAULT_MODULE = "default"


class SiteCheck(Struct, frozen=True):
    id: str
    each: str
    expression: str
    message: str
    hint: str
    severity: Severity
    origin: Origin


class SiteOutput(Struct, frozen=True):
    template: str
    path: str
    each: str
    template_origin: Origin
    path_origin: Origin


class Settings(Struct, frozen=True):
    defs: str = "defs/*"
    out: str = "out"
    templates: str = "templates"
    label_domain: str = "fleetgen"
    external_modules: tuple[str, ...] = ()
    external_runners: tuple[str, ...] = ()
    extra_keys: dict[str, dict[str, Any]] = {}
    """For `runner`, `fleet` and `cluster`: each dotted pattern's JSON Schema."""
    checks: tuple[SiteCheck, ...] = ()
    outputs: tuple[SiteOutput, ...] = ()
    source: YamlNode = field(default_factory=lambda: YamlNode({}, Origin(SETTINGS_FILE)))

    def label(self, name: str) -> str:
        return f"{self.label_domain}/{name}"
