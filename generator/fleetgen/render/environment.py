"""The Jinja sandbox: one environment for each language, over a site's templates and the built-in ones."""

import re
from collections.abc import Callable, Mapping
from functools import cache, wraps
from pathlib import Path
from typing import Any

from jinja2 import FunctionLoader, StrictUndefined, Template, TemplateSyntaxError, nodes
from jinja2.runtime import BlockReference, Context, LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment

from fleetgen.model.text import quoted, suggestion
from fleetgen.render.compiled import CompiledTemplates
from fleetgen.render.compiler import Compiler
from fleetgen.render.escape.extension import Escaping
from fleetgen.render.escape.languages import Language, Rendered, as_json

BUILT_IN_PREFIX = "fleetgen/"


@cache
def built_in_templates() -> dict[str, str]:
    package = Path(__file__).parents[1]
    folder = package / "templates"
    if not folder.is_dir():  # a checkout keeps them at its top; the wheel has them inside the package
        folder = package.parents[1] / "templates"
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in folder.rglob("*.j2")}


@cache
def parts_of(name: str) -> list[str]:
    """The built-in `a/b.yaml.j2` may be put together from the templates in `a/b/`."""
    folder = name.removeprefix(BUILT_IN_PREFIX).partition(".")[0] + "/"
    return sorted(one for one in built_in_templates() if one.startswith(folder))


class UnknownBlockError(TemplateSyntaxError):
    def __init__(self, block: nodes.Block, known: set[str], file: str | None) -> None:
        super().__init__(f"the template that this extends has no block {quoted(block.name)}", block.lineno, None, file)
        self.hint = suggestion(block.name, known)


class Sandbox(ImmutableSandboxedEnvironment):
    code_generator_class = Compiler

    def __init__(self, language: Language, site: Mapping[str, str], site_folder: str) -> None:
        self.language = language
        self._site, self._site_folder = site, site_folder
        self._tree = cache(lambda name: self.parse(site[name], name, f"{site_folder}/{name}"))
        super().__init__(
            loader=FunctionLoader(self._load),
            bytecode_cache=CompiledTemplates(language.cursor.__name__, site),
            extensions=[Escaping],
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
            cache_size=-1,
            optimized=False,  # folding constants costs more than it saves in a run this short
        )
        del self.globals["lipsum"], self.filters["random"]  # the same input gives the same bytes
        self.filters |= {"tojson": as_json, "safe": Rendered}
        self.filters |= {name: _still_rendered(self.filters[name]) for name in ("indent", "trim")}

    def _load(self, name: str) -> tuple[str, str, None] | None:
        if name in self._site:
            return self._site[name], f"{self._site_folder}/{name}", None
        name = name.removeprefix(BUILT_IN_PREFIX)
        text = built_in_templates().get(name)
        return None if text is None else (text, BUILT_IN_PREFIX + name, None)

    def compile(self, source: Any, name: str | None = None, *more: Any, **options: Any) -> Any:
        return super().compile(self._tree(name) if name in self._site else source, name, *more, **options)

    def template(self, name: str) -> Template:
        """As `get_template`, but a block that overrides nothing is an error, where Jinja would drop it."""
        for own in (one for one in (name, *parts_of(name)) if one in self._site):
            file, tree = self.get_template(own).filename, self._tree(own)
            inherited = self._inherited_blocks(tree)
            for block in (node for node in tree.body if isinstance(node, nodes.Block)) if inherited else ():
                if block.name not in inherited and f"self.{block.name}" not in self._site[own]:
                    raise UnknownBlockError(block, inherited, file)
        return self.get_template(name)

    def _inherited_blocks(self, tree: nodes.Template) -> set[str]:
        extends = tree.find(nodes.Extends)
        if extends is None or not isinstance(extends.template, nodes.Const):
            return set()
        return self._blocks(str(extends.template.value))

    def _blocks(self, name: str) -> set[str]:
        """Includes the blocks of its parts, and of the templates that it extends."""
        text = built_in_templates().get(name.removeprefix(BUILT_IN_PREFIX))
        if name in self._site or text is None:
            blocks, parents = set(self.get_template(name).blocks), []
            blocks |= self._inherited_blocks(self._tree(name))
        else:  # most are never used, and compiling one takes milliseconds
            blocks, parents = set(re.findall(r"{% block (\w+)", text)), re.findall(r'{% extends "([^"]+)" %}', text)
        return blocks.union(*map(self._blocks, (*parents, *parts_of(name))))

    def make_globals(self, d: Any) -> Any:
        return self.globals | (d or {})  # a ChainMap, Jinja's own choice, is slow to copy for each render

    def getattr(self, obj: Any, attribute: str) -> Any:
        """A key comes before a method of the same name, or `runner.values` would be dict's."""
        if type(obj) is dict and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = super().call(context, function, *args, **kwargs)
        return Rendered(result) if isinstance(function, Macro | BlockReference | LoopContext) else result


def _still_rendered(function: Callable[..., str]) -> Callable[..., str]:
    @wraps(function)
    def filtered(text: str, *args: Any, **kwargs: Any) -> str:
        result = function(text, *args, **kwargs)
        return Rendered(result) if type(text) is Rendered else result

    return filtered
