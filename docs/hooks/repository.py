"""Brings into the site what lies outside docs/: the README, and each file that a page links to.

Links are written as a Git host needs them, and are pointed here at the pages that stand in.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File
from mkdocs.utils import get_relative_url

ROOT = Path(__file__).parents[2]
LINK = re.compile(r"(?<=\]\()[\w./-]+(?=[#)])")


def on_files(files, config):
    files.append(File.generated(config, "index.md", abs_src_path=str(ROOT / "README.md")))
    pages = files.documentation_pages()
    linked = {target(link, page) for page in pages for link in LINK.findall(page.content_string)}
    for path in linked:
        # A file that is missing gets no page, and so fails MkDocs's own check of the links.
        if address(path).startswith("source/") and (ROOT / path).is_file():
            files.append(File.generated(config, address(path), content=listing(path)))


def on_page_markdown(markdown, page, **_):
    def moved(link):
        return get_relative_url(address(target(link[0], page.file)), page.file.src_uri)

    return markdown if page.file.src_uri.startswith("source/") else LINK.sub(moved, markdown)


def target(link, file):
    """Where a link leads, from the root of the repository."""
    page = Path(file.abs_src_path).relative_to(ROOT)
    return posixpath.normpath((page.parent / link).as_posix())


def address(path):
    """Where that is in the site."""
    if path == "README.md":
        return "index.md"
    return path.removeprefix("docs/") if path.startswith("docs/") else f"source/{path}.md"


def listing(path):
    text, language = (ROOT / path).read_text("utf-8"), Path(path).suffix[1:]
    return f"---\nsearch:\n  exclude: true\n---\n# `{path}`\n\n````{language}\n{text}````\n"
