"""Rendering one template or expression, with every failure turned into a finding at its line."""

import traceback
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice
from typing import Any, TypeVar

from jinja2 import Template, TemplateError, TemplateNotFound, TemplateSyntaxError, UndefinedError
from jinja2.exceptions import SecurityError

from fleetgen.model.finding import FindingError, Origin
from fleetgen.model.regex import regex
from fleetgen.model.text import nearest, quoted, suggestion
from fleetgen.project.load.inputs import Inputs
from fleetgen.render.environment import BUILT_IN_PREFIX, Sandbox, UnknownBlockError, built_in_templates, parts_of
from fleetgen.render.escape.extension import PartOfAScalarError
from fleetgen.render.escape.languages import TEXT, Language, language_of
from fleetgen.render.processes import SiteCodeLimiter, check_size

T = TypeVar("T")
_CLUSTERS = regex(r"\bclusters\b(?!\.yaml)")
_VARYING = regex(r"\b(?:clusters?|fleet|extends|include|import)\b")


def site_templates(inputs: Inputs) -> dict[str, str]:
    """The site's templates, without unchanged copies of built-in ones."""
    built_in = built_in_templates()
    return {name: text for name, text in inputs.templates.items() if built_in.get(name) != text}


def uses_clusters(inputs: Inputs) -> bool:
    """Whether a site's code may read `clusters`, which makes each cluster's output depend on all of them."""
    settings = inputs.settings
    texts = [*site_templates(inputs).values(), *(one.expression for one in settings.checks)]
    return any(map(_CLUSTERS.search, [*texts, *(one.path for one in settings.outputs)]))


@cache
def _plain(language: Language) -> Sandbox:
    """The sandbox for projects without templates. It is shared, so `diff` compiles the built-in ones only once."""
    return Sandbox(language, {}, "")


class Templates:
    def __init__(self, inputs: Inputs, limiter: SiteCodeLimiter) -> None:
        self._site = site_templates(inputs)
        self._folder = inputs.settings.templates
        self._limiter = limiter
        self.common_variables: dict[str, Any] = {}
        """The variables that all of a site's code has."""
        self._overriding = cache(self._find_overriding)
        self.origin = cache(self._origin)
        self.may_vary = cache(self._may_vary)
        self._sandbox = cache(partial(Sandbox, site=self._site, site_folder=self._folder)) if self._site else _plain
        self._template: Callable[[str, Language], Template] = cache(
            lambda name, language: self._sandbox(language).template(name)
        )
        self._inline = cache(lambda text: self._sandbox(TEXT).from_string(text))
        self._expression = cache(lambda text: self._sandbox(TEXT).compile_expression(text, False))

    def _find_overriding(self, name: str) -> str | None:
        """The site's template that stands in for this one, or else for one of its parts."""
        return next((one for one in (name, *parts_of(name)) if one in self._site), None) if self._site else None

    def is_override(self, name: str) -> bool:
        return self._overriding(name) is not None

    def override_text(self, name: str) -> str | None:
        return self._site.get(self._overriding(name) or "")

    def _may_vary(self, names: tuple[str, ...]) -> bool:
        """Whether the site's own of these templates may read what differs from cluster to cluster."""
        texts = ((name, self._site[own]) for name in names for own in (name, *parts_of(name)) if own in self._site)
        return any(_VARYING.search(text.replace(f'extends "{BUILT_IN_PREFIX}{name}"', "")) for name, text in texts)

    def exists(self, name: str) -> bool:
        return name in self._site or name.removeprefix(BUILT_IN_PREFIX) in built_in_templates()

    def _origin(self, name: str) -> Origin:
        return Origin(f"{self._folder}/{override}" if (override := self._overriding(name)) else BUILT_IN_PREFIX + name)

    def render(self, name: str, variables: dict[str, Any], language: Language | None = None) -> str:
        language, origin = language or language_of(name), self.origin(name)
        if self.is_override(name):
            return self._attempt(
                lambda seen: _bounded(self._template(name, language).generate(seen), origin), origin, variables
            )
        try:
            return self._template(name, language).render(variables)
        except (TemplateError, TypeError, ValueError) as error:
            raise self._failure(error, origin, variables) from None

    def render_inline(self, text: str, variables: dict[str, Any], origin: Origin) -> str:
        return self._attempt(lambda seen: _bounded(self._inline(text).generate(seen), origin), origin, variables)

    def holds(self, expression: str, variables: dict[str, Any], origin: Origin) -> bool:
        return self._attempt(lambda seen: bool(self._expression(expression)(seen)), origin, variables)

    def _attempt(self, work: Callable[[dict[str, Any]], T], origin: Origin, variables: dict[str, Any]) -> T:
        """Runs a site's code."""
        variables = self.common_variables | variables
        try:
            return self._limiter.run(partial(work, variables), origin)
        except FindingError:
            raise
        except RecursionError:
            hint = f'bound its recursion; to extend a built-in template, write "{BUILT_IN_PREFIX}" before its name'
            raise FindingError("input-limit", "the template calls itself without end", origin, hint) from None
        except (MemoryError, OverflowError):
            raise FindingError(
                "input-limit", "the template builds too large a value", origin, "bound its loops"
            ) from None
        except Exception as error:  # a template may raise anything that Python's operators do
            raise self._failure(error, origin, variables) from None

    def _failure(self, error: Exception, origin: Origin, variables: dict[str, Any]) -> FindingError:
        message, hint = self._explain(error, variables)
        return FindingError("template-error", message, self._line(error) or origin, hint)

    def _line(self, error: Exception) -> Origin | None:
        """The innermost place in a site's template. Jinja puts those into the traceback."""
        places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        if isinstance(error, TemplateSyntaxError):
            places.append((error.filename or "", error.lineno))
        in_site = [Origin(file, line) for file, line in places if file.removeprefix(f"{self._folder}/") in self._site]
        return in_site[-1] if in_site else None

    def _explain(self, error: Exception, variables: dict[str, Any]) -> tuple[str, str]:
        message = str(getattr(error, "message", None) or error)[:300]
        if isinstance(error, TemplateNotFound):
            return f"no template is called {quoted(error.name)}", self.suggestion(str(error.name))
        if isinstance(error, UndefinedError):
            name = message.split("'")[-2] if "'" in message else ""
            known = [*variables, *(key for value in variables.values() if isinstance(value, dict) for key in value)]
            meant = nearest(name, known)
            hint = 'check the name; a site\'s own keys are under .extra, and .get("key") allows for a missing one'
            if meant not in (None, name):
                hint = f"did you mean {quoted(meant)}?"
            return f"{quoted(name)} is undefined", hint
        if isinstance(error, SecurityError):
            return message, "templates and checks may only read the values that they are given"
        if isinstance(error, UnknownBlockError | PartOfAScalarError):
            return message, error.hint
        return message, "fix the template"

    def suggestion(self, name: str) -> str:
        known = [*self._site, *(BUILT_IN_PREFIX + one for one in built_in_templates())]
        return suggestion(name, known, f"put it in {self._folder}/")


def _bounded(parts: Iterator[str], origin: Origin) -> str:
    size, kept = 0, []
    while batch := list(islice(parts, 200)):
        kept += batch
        check_size(size := size + sum(map(len, batch)), origin)
    text = "".join(kept)
    check_size(len(text.encode()), origin)
    return text
