"""Terraform's values, as nodes with origins. Text is woven, so any part of a value may be not known."""

from typing import Any

from fleetgen.documents.dialects import go_data
from fleetgen.documents.node import YamlNode
from fleetgen.documents.woven import Woven, plain, texts_in
from fleetgen.model.finding import Origin

Value = YamlNode


class NotKnownError(Exception):
    """The files do not say what an expression gives, or fleetgen cannot work it out."""


class AbsentError(NotKnownError):
    """A key or an item is known not to be there, which `try` and `can` catch."""


class Members(list[Value]):
    """The items of a set. To `for_each` and `for`, each is its own key."""


class Stated(dict[str, Value]):
    """The attributes that a resource states. Its provider may compute any other."""


def as_a_set(items: Value) -> Members:
    by_content = {repr(plain(item)): item for item in items_of(items)}
    return Members(sorted(by_content.values(), key=lambda item: str(plain(item))))


def value_of(data: Any, origin: Origin) -> Value:
    """Values inside the data keep their origins."""
    if isinstance(data, YamlNode):
        return data
    if isinstance(data, Members | Stated):
        return YamlNode(data, origin)
    if isinstance(data, dict):
        return YamlNode({key: value_of(inner, origin) for key, inner in data.items()}, origin)
    if isinstance(data, list):
        return YamlNode([value_of(inner, origin) for inner in data], origin)
    return YamlNode(Woven.made(data, origin) if type(data) is str else data, origin)


def unknown(name: str, origin: Origin) -> Value:
    return YamlNode(Woven.unknown(name, origin), origin)


def given(text: str, origin: Origin) -> Value:
    """A value from `--var`, which is text unless it is a whole number, true or false."""
    data = go_data(YamlNode(text, plain=True))
    return value_of(data if isinstance(data, int) and str(data).lower() == text else text, origin)


def is_known(value: Value) -> bool:
    """Says nothing of what a list or a map holds."""
    return not isinstance(value.value, Woven) or value.value.is_known


def known(value: Value) -> Any:
    if not all(text.is_known for text in texts_in(value)):
        raise NotKnownError
    return plain(value)


def truth(value: Value) -> bool:
    return known(value) in (True, "true")


def text_of(value: Value) -> Woven:
    data = value.value
    if isinstance(data, Woven):
        return data
    if data is None or isinstance(data, dict | list):
        raise NotKnownError
    return Woven.made(str(int(data) if isinstance(data, float) and data.is_integer() else data).lower(), value.at())


def entries_of(value: Value) -> dict[str, Value]:
    if not isinstance(value.value, dict):
        raise NotKnownError
    return value.value


def items_of(value: Value) -> list[Value]:
    """A list that is not known stands for one item, so that what does not depend on it can still be checked."""
    if isinstance(value.value, list):
        return value.value
    if is_known(value):
        raise NotKnownError
    return [value]


def pairs_of(value: Value) -> list[tuple[Value, Value]]:
    """Each key or index with its value."""
    if isinstance(value.value, dict):
        return [(value_of(key, inner.key or inner.at()), inner) for key, inner in sorted(value.value.items())]
    has_indexes = is_known(value) and not isinstance(value.value, Members)
    return [(value_of(index, item.at()) if has_indexes else item, item) for index, item in enumerate(items_of(value))]


def element(holder: Value, key: Value) -> Value:
    if not (is_known(holder) and is_known(key)):
        raise NotKnownError
    name = text_of(key)
    if isinstance(holder.value, list) and name.isdecimal() and int(name) < len(holder.value):
        return holder.items()[int(name)]
    if name in holder.entries():
        return holder.entries()[name]
    raise NotKnownError if isinstance(holder.value, Stated) else AbsentError
