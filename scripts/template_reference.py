"""The reference of the built-in templates: the blocks that each has, and the variables that it reads."""

from collections.abc import Iterator

from jinja2 import Environment, meta, nodes

from fleetgen.render.environment import built_in_templates


def _dotted(node: nodes.Node, roots: dict[str, str]) -> str | None:
    """Such as `groups[].name`, if the expression starts at one of the template's variables."""
    if isinstance(node, nodes.Name):
        return roots.get(node.name)
    if isinstance(node, nodes.Getattr) and (outer := _dotted(node.node, roots)):
        return outer if hasattr(dict, node.attr) and node.attr != "values" else f"{outer}.{node.attr}"
    return None


def _variables(tree: nodes.Template) -> list[str]:
    roots = {name: name for name in meta.find_undeclared_variables(tree) - {"super", "self"}}
    for loop in tree.find_all(nodes.For):
        if isinstance(loop.target, nodes.Name) and (items := _dotted(loop.iter, roots)):
            roots[loop.target.name] = f"{items}[]"
    read = {name for node in tree.find_all((nodes.Name, nodes.Getattr)) if (name := _dotted(node, roots))}
    return sorted(name for name in read if not any(other.startswith((f"{name}.", f"{name}[")) for other in read))


def template_page() -> Iterator[str]:
    yield "# Built-in templates"
    yield "[Templates](templates.md) says how to extend one, and has the variables that all of them get."
    environment = Environment()
    environment.globals.clear()  # `namespace` is one of Jinja's, and one of our variables
    for name, text in sorted(built_in_templates().items()):
        tree = environment.parse(text)
        parents = (node.template for node in tree.find_all(nodes.Extends))
        facts = {
            "Extends": [parent.value for parent in parents if isinstance(parent, nodes.Const)],
            "Blocks": [block.name for block in tree.find_all(nodes.Block)],
            "Reads": _variables(tree),
        }
        yield f"## {name}"
        yield from (f"{title}: {', '.join(map('`{}`'.format, some))}." for title, some in facts.items() if some)
