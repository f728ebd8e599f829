"""Keeps the credentials of the originals out of the project, and says which literals were copied."""

from collections.abc import Iterable, Iterator
from typing import Any

from fleetgen.documents import credentials
from fleetgen.documents.document import Document, Fragment
from fleetgen.documents.redaction import is_literal, is_redacted, is_safe_key
from fleetgen.engines.arc.chart import RUN, Data
from fleetgen.engines.arc.found.installed import has_credentials
from fleetgen.foreign.plain_credentials import scalars, yaml_inside
from fleetgen.model.finding import Finding, Origin, Path, RefusedError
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


def refuse_credentials(data: Any, written: Fragment) -> None:
    """Raises RefusedError if this data, which is to be copied unchanged, had a credential."""
    if any(is_redacted(part.data) or credentials.is_credential(part.data) for _, part in _scalars(data)):
        message, hint = "this seems to hold a credential, which is not copied", "move it to a Secret, and import again"
        raise RefusedError([Finding(credentials.RULE, message, written.at(), hint)])


def literals_in(data: Any) -> list[str]:
    """The names of the variables, scripts and files in this data."""
    root = Document(data, Origin("")).root
    files = [name for name, file in root["data"].entries().items() if not (yaml_inside(file) or file)["spec"]]
    found = (
        name if part.path[-1:] == ("value",) else _last_key(part.path)
        for name, part in scalars(root)
        if is_literal(part.path, part.data) and not is_redacted(part.data) and [part.data] != RUN
    )
    return list(dict.fromkeys([*files, *found]))


def _last_key(path: Path) -> str:
    keys = (step for end, step in enumerate(path, 1) if isinstance(step, str) and is_safe_key(path[:end]))
    return ["", *keys][-1]


def copied_literals(names: Iterable[str]) -> Iterator[str]:
    """No list of names or forms knows every credential, so the user has to look at all of these."""
    if every := list(dict.fromkeys(names)):
        yield (
            "These variables and scripts were copied. Check that none holds a credential before you commit them: "
            f"{listed(every, limit=len(every))}."
        )


def _scalars(data: Any) -> Iterator[tuple[str, Fragment]]:
    return scalars(Document(data, Origin("")).root)
