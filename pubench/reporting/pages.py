"""Filling templates. An HTML page is one offline file, with its style, scripts and data inside."""

import json
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pubench.core.files import WriteError, write_text
from pubench.data.loading import cache_folder
from pubench.reporting.chart import THEME, Spec
from pubench.reporting.escaping import escape_markdown


def render_page(package: str, template: str, *, title: str, **context: Any) -> str:
    """Fill a template from a package's `templates` folder. It should extend `base.html`."""
    base = {"theme": THEME, "vega": _vega(), "version": version("pubench")}
    return templates(package).get_template(template).render(base, title=title, **context)


def templates(package: str) -> Environment:
    """HTML is escaped by itself, and Markdown by the filter `text`."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("pubench.reporting")]),
        autoescape=lambda name: not str(name).endswith(".md"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters["text"] = escape_markdown
    environment.globals["chart"] = _chart
    return environment


def _chart(spec: Spec, name: str) -> Markup:
    """A figure that `base.js` draws. `name` is that of its SVG file."""
    return Markup('<figure data-name="{}" data-spec="{}"></figure>').format(name, json.dumps(spec))


@cache
def _vega() -> Markup:
    """The chart library as one script, which is kept because it takes a second to make."""
    path = cache_folder() / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return Markup(path.read_text(encoding="utf-8"))
    import vl_convert

    script = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    with suppress(WriteError):
        write_text(path, script)
    return Markup(script)
