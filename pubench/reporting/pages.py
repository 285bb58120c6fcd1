"""HTML pages that work offline: one file, with its style, scripts and data inside."""

import json
from functools import cache
from importlib.metadata import version
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pubench.reporting.chart import THEME, Spec


def render_page(package: str, template: str, *, title: str, **context: Any) -> str:
    """Fill a template from a package's `templates` folder. It should extend `base.html`."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("pubench.reporting")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.globals |= {"chart": _chart, "theme": THEME, "version": version("pubench")}
    return environment.get_template(template).render(title=title, vega=_vega(), **context)


def _chart(spec: Spec, name: str) -> Markup:
    """A figure that `base.js` draws. `name` is that of its SVG file."""
    return Markup('<figure data-name="{}" data-spec="{}"></figure>').format(name, json.dumps(spec))


@cache
def _vega() -> Markup:
    import vl_convert

    return Markup(vl_convert.javascript_bundle())
