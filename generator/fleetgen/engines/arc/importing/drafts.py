"""One scale set as a def that inherits nothing: each value in its own key, and only the rest in pass-through blocks."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from fleetgen.delivery.release import Release
from fleetgen.documents.document import Fragment
from fleetgen.documents.plain_credentials import literals_in, refuse_credentials
from fleetgen.documents.redaction import is_redacted
from fleetgen.engines.arc.chart import RUN, Data
from fleetgen.engines.arc.comparing import count, has_credentials
from fleetgen.engines.arc.importing.pod_keys import pod_keys, take, with_amounts_as_text
from fleetgen.engines.arc.scale_set import ScaleSet
from fleetgen.engines.arc.settings import HOOK_MODES
from fleetgen.engines.arc.values import meant_for_the_chart
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.text import listed, quoted
from fleetgen.project.load.inputs import Definition
from fleetgen.project.runner import slug

DEFAULT_NAMESPACE = "arc-runners"
_LONGEST_STEM = 58
"""A def's name is the value of a label, of at most 63 characters."""
_MODES = {"dind": "chart-dind", **{mode: mode for mode in HOOK_MODES}}
_AS_THEY_ARE = {
    "githubConfigUrl": "github_config_url",
    "githubConfigSecret": "github_secret_name",
    "runnerGroup": "runner_group",
    "scaleSetLabels": "labels",
    "controllerServiceAccount": "controller_service_account",
}
_CHARTS_SECRET = "-gha-rs-github-secret"


class Draft(Struct, eq=False):
    release: Release
    name: str
    keys: Data = {}
    remarks: list[str] = []
    """Sentences for the top of its file, which are also printed."""
    literals: list[str] = []
    """The names of the variables and scripts that it copies."""
    module: str = ""
    known: Definition | None = None
    """The def that the project has for this scale set already, from another cluster."""


def drafts_of(scale_sets: Sequence[ScaleSet], store: ObjectStore, taken: Iterable[str]) -> list[Draft]:
    """A def is named after its label. Where that is taken, the namespace tells them apart, or else a number."""
    labels = [re.sub("[^-a-z0-9._]+", "-", one.name.lower()).strip("-._") or "runner" for one in scale_sets]
    uses = Counter(map(slug, (*labels, *taken)))
    drafts = []
    for scale_set, label in zip(scale_sets, labels, strict=True):
        name = label
        if uses[slug(label)] > 1:
            stem = f"{label}-{slug(scale_set.namespace or scale_set.release.name)}"[:_LONGEST_STEM].rstrip("-._")
            names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
            name = next(one for one in names if not uses[slug(one)])
            uses[slug(name)] = 1
        drafts.append(Draft(scale_set.release, name))
        _fill(drafts[-1], scale_set, with_amounts_as_text(meant_for_the_chart(scale_set, store)))
    return drafts


def _fill(draft: Draft, scale_set: ScaleSet, values: Data) -> None:
    release, keys = draft.release, draft.keys
    draft.remarks += move_to_secrets(values, release.values, slug(draft.name))
    refuse_credentials([release.name, release.namespace.data, release.version.data, release.address], release.holder)
    draft.literals += literals_in(values, RUN)
    label, namespace = scale_set.name, scale_set.namespace or DEFAULT_NAMESPACE
    if release.name != f"arc-{slug(draft.name)}":
        keys["release_name"] = release.name
    if values.pop("runnerScaleSetName", None) == release.name or label != draft.name:
        keys["scale_set_name"] = label
    keys["namespace"] = namespace
    if values.pop("namespaceOverride", None) and release.namespace.get(default=namespace) != namespace:
        keys["release_namespace"] = release.namespace.data
    keys |= {key: value for name, key in _AS_THEY_ARE.items() if (value := values.pop(name, None))}
    for name, key in (("minRunners", "min_runners"), ("maxRunners", "max_runners")):
        if (number := count(release.values[name])) is not None:
            keys[key] = number
        if (written := values.pop(name, None)) is not None and number is None:
            draft.remarks.append(f"{name}: {json.dumps(written)[:40]} is not a number, so {key} is not set.")
    if "github_config_url" not in keys:
        draft.remarks.append(
            "The original has no githubConfigUrl. If files or --set add to it, import what `helm get values` prints."
        )
    _take_mode(draft, values)
    keys |= pod_keys(values.pop("template", {}))
    keys |= {"bare": True, "runner_name_prefix": ""} | ({"values": values} if values else {})


def _take_mode(draft: Draft, values: Data) -> None:
    written = take(values, "containerMode", "type", accepts=lambda _: True)
    mode = draft.keys["container_mode"] = _MODES.get(str(written), "none")
    if written and mode == "none":
        draft.remarks.append(f"The chart has no container mode {quoted(written)}, so there is none.")
    if mode == "kubernetes" and (claim := take(values, "containerMode", "kubernetesModeWorkVolumeClaim")):
        draft.keys["work_volume"] = claim
    if values.get("containerMode") == {}:
        del values["containerMode"]
    draft.keys["job_pod"] = mode not in HOOK_MODES  # its default, where it has no effect


def move_to_secrets(values: Data, written: Fragment, name: str) -> Iterator[str]:
    """Replaces credentials with references to Secrets, and yields a sentence for each Secret to create.

    Raises RefusedError for a credential in a place that cannot refer to a Secret.
    """
    if not (isinstance(secret := values.get("githubConfigSecret"), str) and secret) or is_redacted(secret):
        values["githubConfigSecret"] = f"{name}-github"
        state = "has them among its values" if has_credentials(secret) or is_redacted(secret) else "names none"
        yield f"Create the Secret {name}-github with GitHub's credentials before you deploy: the original {state}."
    elif secret.endswith(_CHARTS_SECRET):
        yield (
            f"If the chart made the Secret {secret}, an upgrade deletes it. "
            "First annotate it with helm.sh/resource-policy=keep."
        )
    if moved := list(dict.fromkeys(_moved(values, written, f"{name}-env"))):
        yield f"Credentials were not copied. Create the Secret {name}-env with {listed(moved)} before you deploy."


def _moved(data: Any, written: Fragment, secret: str) -> Iterator[str]:
    if isinstance(data, list):
        for item, place in zip(data, written, strict=True):
            yield from _moved(item, place, secret)
    elif not isinstance(data, dict):
        refuse_credentials(data, written)
    elif written.path[-2:-1] == ("env",) and is_redacted(data.get("value")) and data.keys() == {"name", "value"}:
        refuse_credentials(data["name"], written)
        del data["value"]
        data["valueFrom"] = {"secretKeyRef": {"name": secret, "key": data["name"]}}
        yield data["name"]
    else:
        refuse_credentials(list(data), written)
        for key, value in data.items():
            yield from _moved(value, written[key], secret)
