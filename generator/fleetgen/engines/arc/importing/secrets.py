"""Keeps the credentials of the originals out of the project."""

from collections.abc import Iterator
from typing import Any

from fleetgen.documents.document import Fragment
from fleetgen.documents.plain_credentials import refuse_credentials
from fleetgen.documents.redaction import is_redacted
from fleetgen.engines.arc.chart import Data
from fleetgen.engines.arc.comparing import has_credentials
from fleetgen.model.text import listed

_CHARTS_SECRET = "-gha-rs-github-secret"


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
