"""Keeps the credentials of the originals out of the project."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from fleetgen.documents.document import Fragment
from fleetgen.engines.arc.chart import Data
from fleetgen.engines.arc.found.installed import has_credentials
from fleetgen.model.finding import Finding, RefusedError
from fleetgen.model.text import listed
from fleetgen.output.differences import without_credentials
from fleetgen.schemas.credentials import is_credential, is_secret_variable

_CHARTS_SECRET = "-gha-rs-github-secret"
_GITHUBS_KEYS = ("github_token", "github_app_private_key")
"""With the wrong indentation these end up outside `githubConfigSecret`, where they would be copied."""
_NOT_A_NAME = re.compile(r"[0-9a-f]{24,}|(?=.*[A-Z])(?=.*[0-9])[^\s$/]\S{11,}")
"""A variable called `X_SECRET` often holds only the name of a Secret. This matches values that are not names."""
_OPTION = re.compile(r"--([\w-]{1,60})=([\w+/=!@#%^&*.:-]+)")


def move_to_secrets(values: Data, written: Fragment, name: str) -> Iterator[str]:
    """Replaces credentials with references to Secrets, and yields a sentence for each Secret to create.

    Raises RefusedError for a credential in a place that cannot refer to a Secret.
    """
    if not (isinstance(secret := values.get("githubConfigSecret"), str) and secret) or is_credential(secret):
        values["githubConfigSecret"] = f"{name}-github"
        state = "has them among its values" if has_credentials(secret) or isinstance(secret, str) else "names none"
        yield f"Create the Secret {name}-github with GitHub's credentials before you deploy: the original {state}."
    elif secret.endswith(_CHARTS_SECRET):
        yield (
            f"If the chart made the Secret {secret}, an upgrade deletes it. "
            "First annotate it with helm.sh/resource-policy=keep."
        )
    if moved := list(dict.fromkeys(_moved(values, written, f"{name}-env"))):
        yield f"Credentials were not copied. Create the Secret {name}-env with {listed(moved)} before you deploy."


def _moved(data: Any, written: Fragment, secret: str) -> Iterator[str]:
    if isinstance(data, str) and (_is_one(data) or (data and written.path[-1] in _GITHUBS_KEYS)):
        raise _refusal(written)
    if isinstance(data, list):
        pairs = (f"{option}={value}" for option, value in pairwise(data) if not str(value).startswith("-"))
        if any(_OPTION.fullmatch(pair) and _is_one(pair) for pair in pairs):
            raise _refusal(written)
        for item, place in zip(data, written, strict=True):
            yield from _moved(item, place, secret)
    elif isinstance(data, dict) and written.path[-2:-1] == ("env",) and _holds_a_credential(data):
        del data["value"]
        data["valueFrom"] = {"secretKeyRef": {"name": secret, "key": data["name"]}}
        yield data["name"]
    elif isinstance(data, dict):
        for key, value in data.items():
            yield from _moved(value, written[key], secret)


def _is_one(text: str) -> bool:
    return is_credential(text) or any(is_secret_variable(*found.groups()) for found in _OPTION.finditer(text))


def _holds_a_credential(variable: Data) -> bool:
    name, value = variable.get("name"), variable.get("value")
    if not (isinstance(name, str) and isinstance(value, str)):
        return False
    is_a_secret = name.upper().endswith("SECRET") and _NOT_A_NAME.fullmatch(value) is not None
    return is_a_secret or is_secret_variable(name, value) or _is_one(value)


def refuse_credentials(fields: Data, written: Fragment) -> None:
    """Raises RefusedError if these fields, which are copied unchanged, seem to hold a credential."""
    if _is_one(repr(fields)):
        raise _refusal(written)


def _refusal(written: Fragment) -> RefusedError:
    message, hint = "this seems to hold a credential, which is not copied", "move it to a Secret, and import again"
    return RefusedError([Finding("invalid-value", message, written.at(), hint)])


def hidden(data: Any) -> Any:
    """Masks the credentials of an object that is only counted. It uses a word, as YAML would read stars as an alias."""
    return _spelt_out(without_credentials("", data))


def _spelt_out(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _spelt_out(value) for key, value in data.items()}
    if isinstance(data, list):
        return list(map(_spelt_out, data))
    return re.sub(r"\*{8,}", "hidden", data) if isinstance(data, str) else data
