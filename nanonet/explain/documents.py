"""Templates, each with the escaping that its format needs, and the files made from them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from nanonet import checks
from nanonet.files import FilePath

from . import colours
from .escaping import latex_text, markdown_text
from .layout import Document
from .typeset import LATEX, MATHML, TEXT, figure


@functools.cache
def _environment(suffix: str) -> jinja2.Environment:
    """Whatever a template writes is escaped, unless it is marked as safe."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=suffix == ".html",
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    if escape := {".md": markdown_text, ".tex": latex_text}.get(suffix):
        environment.finalize = lambda value: value if isinstance(value, Markup) else escape(value)
    environment.globals.update(
        colours=colours, figure=figure, latex=LATEX, mathml=MATHML, text=TEXT
    )
    return environment


def render(template: str, **values: Any) -> str:
    return _environment(Path(template).suffix).get_template(template).render(values)


def save(document: Document, path: FilePath, page: Callable[[], str]) -> None:
    path = Path(path)
    suffix = checks.one_of("The file's suffix", path.suffix.lower(), (".html", ".md", ".tex"))
    text = page() if suffix == ".html" else render(f"document{suffix}", document=document)
    path.write_text(text, "utf-8")
